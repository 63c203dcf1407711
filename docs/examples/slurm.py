"""Run a protocol on Slurm workers: python slurm.py PROTOCOL INTERFACE"""

import sys

from dask_jobqueue import SLURMCluster

from splatbench.bench.commands.run import run_protocol

if __name__ == "__main__":
    protocol, interface = sys.argv[1:]
    with SLURMCluster(
        cores=8,
        processes=1,
        memory="32GB",
        walltime="04:00:00",
        job_extra_directives=["--gres=gpu:1"],
        interface=interface,  # The network on which the nodes reach this machine, such as ib0.
        security=True,
        scheduler_options={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        worker_extra_args=["--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
    ) as cluster:
        cluster.scale(jobs=4)
        sys.exit(run_protocol(protocol, scheduler=cluster))
