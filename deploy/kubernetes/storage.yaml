# How every pod reaches the object store. The keys are in the Secret `indexer`: see docs/cluster.md.
apiVersion: v1
kind: ConfigMap
metadata:
  name: indexer-storage
data:
  AWS_REGION: us-east-1
  # AWS_ENDPOINT_URL: https://store.example.com
