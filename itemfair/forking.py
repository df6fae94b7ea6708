"""Using a second core for work that holds Python's lock."""

import multiprocessing
import os
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from typing import Any

_jobs: Sequence[Callable[[], Any]] = ()


@contextmanager
def meanwhile(*jobs: Callable[[], Any], alone: bool = False) -> Iterator[Iterator[Any]]:
    """Run the jobs in turn beside the block, which can read their results. All have finished when it ends.

    A fork starts at once, with everything that is loaded. Only Linux forks safely, so elsewhere the jobs run here.
    """
    if alone or sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2:
        yield iter([job() for job in jobs])
        return
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork"), _keep, (jobs,)) as pool:
        # The sampler's and BLAS's threads are idle by now, and hold no lock.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            futures = [pool.submit(_run, place) for place in range(len(jobs))]
        yield (future.result() for future in futures)
        for future in futures:
            future.result()


def _keep(jobs: Sequence[Callable[[], Any]]) -> None:
    global _jobs
    _jobs = jobs


def _run(place: int) -> Any:
    return _jobs[place]()
