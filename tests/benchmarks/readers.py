"""Reading a splat of 1.5 million Gaussians, against the libraries that do the same.

Each reader must give the same result, and is timed by the least CPU time of three runs, on one thread.
"""

import os
import tempfile
import time
from pathlib import Path

import gsply
import numpy as np
from plyfile import PlyData

from splatbench.datasets import Gaussians, read_splat, write_splat

COUNT = 1_500_000


def with_gsply(path):
    data = gsply.plyread(path)
    sh = np.concatenate([data.sh0[:, None], data.shN], 1)
    return Gaussians(data.means, data.quats, np.exp(data.scales), 1 / (1 + np.exp(-data.opacities)), sh)


def with_plyfile(path):
    rows = PlyData.read(path)["vertex"]

    def numbered(prefix, count):
        return np.stack([rows[f"{prefix}_{index}"] for index in range(count)], 1)

    rest = numbered("f_rest", 45).reshape(-1, 3, 15).transpose(0, 2, 1)
    means, sh = np.stack([rows[axis] for axis in "xyz"], 1), np.concatenate([numbered("f_dc", 3)[:, None], rest], 1)
    return Gaussians(means, numbered("rot", 4), np.exp(numbered("scale", 3)), 1 / (1 + np.exp(-rows["opacity"])), sh)


def least_seconds(read, path, expected):
    seconds = []
    for _ in range(3):
        start = time.process_time()
        splat = read(path)
        seconds.append(time.process_time() - start)
        for name, values in vars(expected).items():
            np.testing.assert_allclose(getattr(splat, name)[:1000], values, atol=1e-5)
    return min(seconds)


def main():
    os.environ["SPLATBENCH_THREADS"] = "1"
    rng = np.random.default_rng(0)
    splat = Gaussians(*(rng.random((COUNT, *row), np.float32) for row in ((3,), (4,), (3,), (), (16, 3))))
    with tempfile.TemporaryDirectory() as folder:
        write_splat(path := Path(folder, "splat.ply"), splat)
        ours = least_seconds(read_splat, path, splat[:1000])
        print(f"read_splat: {ours:.3f} s for {COUNT:,} Gaussians of degree 3")
        for name, read in (("gsply", with_gsply), ("plyfile", with_plyfile)):
            print(f"{name}: {least_seconds(read, path, splat[:1000]) / ours:.1f} times as long")


if __name__ == "__main__":
    main()
