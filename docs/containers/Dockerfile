# From the root of the checkout:
#   docker build -f docs/containers/Dockerfile -t splatbench .
#   docker build -f docs/containers/Dockerfile -t splatbench-cuda \
#       --build-arg BASE=nvidia/cuda:13.0.1-devel-ubuntu24.04 --build-arg TORCH=cu130 .
ARG BASE=ubuntu:24.04
FROM ${BASE}
ARG TORCH=cpu

COPY . /opt/splatbench/source
RUN sh /opt/splatbench/source/docs/containers/install.sh "${TORCH}"

ENV PATH=/opt/splatbench/venv/bin:${PATH}
WORKDIR /project
ENTRYPOINT ["bench"]
