"""Whole runs well past the usual size, and on two workers. Each has a new workspace."""

from inputs import lifting, protocol, room, stored_masses
from measure import bench, gigabytes, row, scratch, seconds, table

from splatbench.datasets.synthetic.rooms import SyntheticRooms


def run(label, write, *arguments, repeats=1, **environment):
    """Print its row, and return its `summary.csv`."""
    costs = []
    for _ in range(repeats):
        with scratch() as folder:
            costs.append(bench(folder, "run", write(folder), "--out", folder / "out", *arguments, **environment))
            summary = (folder / "out" / "summary.csv").read_text()
    row(label, seconds(min(costs).seconds), gigabytes(*costs))
    return summary


def workers():
    rooms = SyntheticRooms(seed=5, count=8, views=48, width=640, height=480)
    for name in rooms.available():
        rooms.scene(name)
    splits = {"test": {"dataset": "replica", "root": str(rooms.root()), "stride": 1}}
    methods = {name: {"masks": "simulated"} for name in ("lifter", "per-view", "flashsplat")}

    def jobs(folder):
        return protocol(folder, task="semantic", splits=splits, methods=methods, seeds=[0, 1])

    one, two = (
        run(f"48 lifting jobs, `--workers {n}` of one thread", jobs, "--workers", n, repeats=3, SPLATBENCH_THREADS="1")
        for n in (1, 2)
    )
    assert one == two


def main():
    large = room(3_000_000, 2_000_000, 500, 21)
    table("Large runs", "`bench run`", "Seconds", "Peak GB")
    run("`lifter`: 3 million Gaussians, 2 million vertices, 21 classes, 500 views", lambda at: lifting(at, *large))
    for count in (500, 5000):
        run(f"{count:,} stored masses", lambda folder, count=count: stored_masses(folder, count))
    workers()


if __name__ == "__main__":
    main()
