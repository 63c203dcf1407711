"""From predictions to a logged results folder."""

from datetime import datetime
from functools import cache
from uuid import uuid4

import numpy as np
from inputs import stored_masses

from splatbench.bench.cache import StepCache
from splatbench.bench.collect import collect
from splatbench.bench.executor import Executor
from splatbench.bench.plan import make_plan
from splatbench.bench.protocol_file import load_protocol
from splatbench.bench.results_folder import write_folder
from splatbench.bench.runner import execute
from splatbench.bench.tracking import log_results
from splatbench.datasets.workspace import home
from splatbench.metrics import intervals, paired
from splatbench.metrics.statistics import Mean


def _run(protocol, folder):
    steps = StepCache(folder / uuid4().hex)
    return execute(make_plan(load_protocol(protocol, []), steps), Executor(), steps)


@cache
def _finished(factor):
    (folder := home() / uuid4().hex).mkdir()
    run = _run(stored_masses(folder, 100 * factor), folder)
    return run, collect(run, Executor(), datetime.now().astimezone())


def _scores(factor):
    return [Mean(values) for values in np.random.default_rng(0).lognormal(size=(2, 100 * factor))]


def scoring(factor, folder):
    """Checking, scoring and caching | **100** stored masses"""
    protocol = stored_masses(folder, 100 * factor)
    return lambda: _run(protocol, folder)


def bootstrap(factor, folder):
    """A bootstrap-t interval, with drawing its 10,000 samples | **100** scenes"""
    one, _ = _scores(factor)
    return lambda: (intervals._resamples.cache_clear(), intervals.interval(one, "bootstrap-t", (0, np.inf)))


def paired_test(factor, folder):
    """A paired test, with drawing its permutations | **100** scenes"""
    one, other = _scores(factor)
    return lambda: (paired._all_swaps.cache_clear(), paired.paired_difference(one, other, None))


def summary(factor, folder):
    """Every summary metric and its interval | **100** objects"""
    run, _ = _finished(factor)
    return lambda: collect(run, Executor(), datetime.now().astimezone())


def reports(factor, folder):
    """The results folder, with its tables and report | **100** objects"""
    finished = _finished(factor)
    return lambda: write_folder(folder / uuid4().hex, *finished)


def tracking(factor, folder):
    """Logging to MLflow | **100** objects"""
    run, results = _finished(factor)
    write_folder(folder / "results", run, results)
    return lambda: log_results(results, folder / "results", uuid4().hex)


STAGES = scoring, bootstrap, paired_test, summary, reports, tracking
