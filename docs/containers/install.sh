#!/bin/sh
# Install splatbench into an Ubuntu image. The argument names torch's build: cpu, or one such as cu130.
set -eu

# gsplat compiles its CUDA kernels on first use, with g++ and Python's headers. Open3D needs the three libraries.
apt-get update
DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
    ca-certificates g++ python3-dev python3-venv libegl1 libgl1 libusb-1.0-0
rm -rf /var/lib/apt/lists/*

python3 -m venv /opt/splatbench/venv
/opt/splatbench/venv/bin/pip install --no-cache-dir uv
/opt/splatbench/venv/bin/uv pip install --no-cache --compile-bytecode --python /opt/splatbench/venv \
    --torch-backend "$1" '/opt/splatbench/source[cluster,models,open3d,train]'
rm -rf /opt/splatbench/source
