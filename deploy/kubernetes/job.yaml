# One add, on a cluster that lasts as long as the job. Every node mounts the input, so the claim
# needs the access mode ReadOnlyMany or ReadWriteMany.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: indexer-add
spec:
  entrypoint: indexer add s3://graphs/molecules /data/molecules.smi --ray auto
  backoffLimit: 3  # a retry resumes the failed add
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions: {mode: token}
    headGroupSpec:
      rayStartParams: {num-cpus: "0"}
      template:
        metadata:
          labels: {app: indexer-add}
        spec:
          automountServiceAccountToken: false
          securityContext: &user
            runAsNonRoot: true
            runAsUser: 1000
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: head
              image: graph-indexer:0.1.0
              securityContext: &unprivileged
                allowPrivilegeEscalation: false
                capabilities: {drop: [ALL]}
              envFrom: &storage
                - configMapRef: {name: indexer-storage}
              env: &keys
                - name: AWS_ACCESS_KEY_ID
                  valueFrom: {secretKeyRef: {name: indexer, key: AWS_ACCESS_KEY_ID}}
                - name: AWS_SECRET_ACCESS_KEY
                  valueFrom: {secretKeyRef: {name: indexer, key: AWS_SECRET_ACCESS_KEY}}
              ports:
                - {name: gcs-server, containerPort: 6379}
                - {name: dashboard, containerPort: 8265}
              resources:
                requests: {cpu: "2", memory: 8Gi}
                limits: {memory: 8Gi}
              # KubeRay's own probes may need wget, which the image lacks.
              readinessProbe: &node-is-healthy
                httpGet: {path: /api/healthz, port: 52365}
                initialDelaySeconds: 10
                timeoutSeconds: 5
                failureThreshold: 12
              livenessProbe: *node-is-healthy
              volumeMounts: &input-mount
                - {name: input, mountPath: /data, readOnly: true}
          volumes: &input-volume
            - name: input
              persistentVolumeClaim: {claimName: indexer-input, readOnly: true}
    workerGroupSpecs:
      - groupName: workers
        replicas: 4  # fixed: the job counts the CPUs once, when it starts
        rayStartParams: {num-cpus: "4"}
        template:
          metadata:
            labels: {app: indexer-add}
          spec:
            automountServiceAccountToken: false
            securityContext: *user
            containers:
              - name: worker
                image: graph-indexer:0.1.0
                securityContext: *unprivileged
                envFrom: *storage
                env: *keys
                resources:
                  requests: {cpu: "4", memory: 8Gi}
                  limits: {memory: 8Gi}
                readinessProbe: *node-is-healthy
                livenessProbe: *node-is-healthy
                volumeMounts: *input-mount
            volumes: *input-volume
