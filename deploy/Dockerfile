# One image for Ray's head, its workers and the server. From the repository's root:
#   docker build -f deploy/Dockerfile -t graph-indexer:0.1.0 .

FROM python:3.14-slim-trixie AS build
WORKDIR /source
COPY README.md constraints.txt pyproject.toml ./
COPY indexer indexer
RUN pip install --no-cache-dir --constraint constraints.txt ".[all]"

FROM python:3.14-slim-trixie
COPY --from=build /usr/local /usr/local
RUN useradd --create-home --uid 1000 indexer
USER 1000:1000
WORKDIR /home/indexer

# Even with usage statistics off, Ray queries cloud metadata endpoints unless this file exists.
RUN echo "{}" > ray_bootstrap_config.yaml
ENV RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0

# numba reuses cached kernels only for the same CPU name. x86-64-v3 needs AVX2; on other CPUs, use generic.
ARG CPU=x86-64-v3
ENV NUMBA_CPU_NAME=$CPU NUMBA_CPU_FEATURES="" NUMBA_CACHE_DIR=/home/indexer/kernels
COPY deploy/compile_kernels.py ./
RUN python compile_kernels.py

EXPOSE 50051
CMD ["indexer", "--help"]
