# A Ray cluster for the shards, and the server in front of it.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: indexer-ray
spec:
  rayVersion: "2.61.0"
  authOptions: {mode: token}
  headGroupSpec:
    rayStartParams: {num-cpus: "0"}
    template:
      metadata:
        labels: {app: indexer-ray}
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
              requests: {cpu: "2", memory: 4Gi}
              limits: {memory: 4Gi}
            # KubeRay's own probes may need wget, which the image lacks.
            readinessProbe: &node-is-healthy
              httpGet: {path: /api/healthz, port: 52365}
              initialDelaySeconds: 10
              timeoutSeconds: 5
              failureThreshold: 12
            livenessProbe: *node-is-healthy
  workerGroupSpecs:
    - groupName: workers
      replicas: 3  # scale by hand: shards reserve no CPU, so Ray's autoscaler would see no demand
      rayStartParams: {num-cpus: "4"}
      template:
        metadata:
          labels: {app: indexer-ray}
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
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: indexer
spec:
  replicas: 1
  # Each server has its own actors, so two at once would need twice the workers' memory.
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: indexer}
  template:
    metadata:
      labels: {app: indexer}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false  # they would set INDEXER_PORT
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: server
          image: graph-indexer:0.1.0
          # A driver must run on a node of its cluster, so the server joins as one with no CPU.
          command:
            - sh
            - -c
            - >-
              ray start --address indexer-ray-head-svc:6379 --num-cpus 0 --object-store-memory 400000000
              && exec indexer serve
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          envFrom:
            - configMapRef: {name: indexer-storage}
          env:
            - {name: INDEXER_TARGET, value: "s3://graphs"}
            - {name: INDEXER_RAY, value: "indexer-ray-head-svc:6379"}
            - {name: INDEXER_SHARDS, value: "6"}
            - {name: INDEXER_REPLICAS, value: "2"}
            - {name: INDEXER_HOST, value: 0.0.0.0}
            - {name: INDEXER_METRICS_PORT, value: "9090"}
            # An ingress or a mesh must provide TLS: the kubelet's gRPC probes do not support TLS.
            - {name: INDEXER_BEHIND_PROXY, value: "true"}
            - name: INDEXER_TOKEN
              valueFrom: {secretKeyRef: {name: indexer, key: INDEXER_TOKEN}}
            - name: RAY_AUTH_TOKEN  # KubeRay creates this Secret
              valueFrom: {secretKeyRef: {name: indexer-ray, key: auth_token}}
            - name: AWS_ACCESS_KEY_ID
              valueFrom: {secretKeyRef: {name: indexer, key: AWS_ACCESS_KEY_ID}}
            - name: AWS_SECRET_ACCESS_KEY
              valueFrom: {secretKeyRef: {name: indexer, key: AWS_SECRET_ACCESS_KEY}}
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: metrics, containerPort: 9090}
          resources:
            requests: {cpu: "2", memory: 8Gi}
            limits: {memory: 8Gi}
          startupProbe:  # the server is healthy once it has opened every collection
            grpc: {port: 50051}
            periodSeconds: 5
            failureThreshold: 360
          readinessProbe:
            grpc: {port: 50051}
            timeoutSeconds: 5
          livenessProbe:
            grpc: {port: 50051}
            timeoutSeconds: 5
            failureThreshold: 6
          volumeMounts:
            - {name: object-store, mountPath: /dev/shm}
      volumes:
        - name: object-store
          emptyDir: {medium: Memory, sizeLimit: 512Mi}
---
apiVersion: v1
kind: Service
metadata:
  name: indexer
spec:
  selector: {app: indexer}
  ports:
    - {name: grpc, port: 50051, targetPort: grpc, appProtocol: kubernetes.io/h2c}
    - {name: metrics, port: 9090, targetPort: metrics}
