# A Ray head, two workers, an object store and the server, on one machine. docs/cluster.md has the steps.
name: indexer

x-keys: &keys
  AWS_ACCESS_KEY_ID: ${AWS_ACCESS_KEY_ID:?set it in deploy/.env}
  AWS_SECRET_ACCESS_KEY: ${AWS_SECRET_ACCESS_KEY:?set it in deploy/.env}

x-environment: &environment
  <<: *keys
  AWS_ENDPOINT_URL: http://store:8333
  AWS_REGION: us-east-1
  RAY_AUTH_TOKEN: ${RAY_AUTH_TOKEN:?set it in deploy/.env}

x-node: &node
  image: graph-indexer:0.1.0
  pull_policy: never
  environment: *environment
  volumes: ["${DATA_FOLDER:-./data}:/data:ro"]  # on every node, so that workers read the input themselves
  init: true
  restart: unless-stopped
  mem_limit: 4g
  shm_size: 512m
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  store:
    image: chrislusf/seaweedfs:4.18
    # Only the S3 port checks the keys, so the other ports listen on loopback.
    command: >-
      server -dir=/data -ip=127.0.0.1 -ip.bind=127.0.0.1 -volume.max=0 -master.volumeSizeLimitMB=1024
      -s3 -s3.ip.bind=0.0.0.0 -s3.port.iceberg=0
    environment: *keys
    restart: unless-stopped
    volumes: ["store:/data"]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8333/healthz"]
      interval: 5s
      start_period: 60s

  bucket:
    image: chrislusf/seaweedfs:4.18
    network_mode: service:store
    entrypoint: [sh, -c]
    command:
      - echo s3.bucket.list | weed shell | grep -w graphs || echo s3.bucket.create -name graphs | weed shell
    depends_on:
      store: {condition: service_healthy}

  head:
    <<: *node
    build:
      context: ..
      dockerfile: deploy/Dockerfile
      args: {CPU: "${CPU:-x86-64-v3}"}
    pull_policy: build
    # A node with no CPU gets no shard, which leaves its memory to the drivers of jobs.
    command: ray start --head --port 6379 --num-cpus 0 --object-store-memory 400000000 --block
    healthcheck:
      test: [CMD, ray, health-check, --address, "127.0.0.1:6379"]
      interval: 15s
      start_period: 60s

  worker:
    <<: *node
    command: ray start --address head:6379 --num-cpus 2 --object-store-memory 400000000 --block
    deploy: {replicas: 2}
    depends_on:
      head: {condition: service_healthy}

  server:
    <<: *node
    # A driver must run on a node of its cluster, so the server joins as one with no CPU.
    command:
      - sh
      - -c
      - ray start --address head:6379 --num-cpus 0 --object-store-memory 400000000 && exec indexer serve
    environment:
      <<: *environment
      INDEXER_TARGET: s3://graphs
      INDEXER_RAY: head:6379
      INDEXER_SHARDS: "2"
      INDEXER_REPLICAS: "2"
      INDEXER_HOST: 0.0.0.0
      INDEXER_TOKEN: ${INDEXER_TOKEN:?set it in deploy/.env}
      # There is no TLS, so the port is published on this machine's loopback only.
      INDEXER_BEHIND_PROXY: "true"
    ports: ["127.0.0.1:50051:50051"]
    stop_grace_period: 30s
    healthcheck:
      test: [CMD, indexer, collections, "grpc://127.0.0.1:50051"]
      interval: 30s
      start_period: 5m
    depends_on:
      bucket: {condition: service_completed_successfully}
      worker: {condition: service_started}

volumes:
  store:
