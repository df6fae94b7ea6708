"""Work spread over threads, which compiled code and NumPy let run at once."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AbstractContextManager
from threading import Event

from threadpoolctl import threadpool_limits

_WORTH_THREADS = 200_000  # answers; below this a gradient is quicker than handing it to another thread


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def useful_cores(n_answers: int, cores: int) -> int:
    return cores if n_answers >= _WORTH_THREADS else 1


def single_blas() -> AbstractContextManager:
    """Products here are small. BLAS threads would only spin against ours, and make results depend on the cores."""
    return threadpool_limits(1, "blas")


def in_threads[T, R](function: Callable[[T], R], tasks: Iterable[T], cores: int, stop: Event | None = None) -> list[R]:
    """Each task's result. Ctrl-C or an error sets `stop`, waits for the running tasks, and goes on up.

    So nothing partial can pass for a whole result.
    """
    if cores == 1 and stop is None:
        return [function(task) for task in tasks]
    pool = ThreadPoolExecutor(cores)
    try:
        runs = [pool.submit(function, task) for task in tasks]
        for run in runs:
            # A wait with no timeout is deaf to a notebook's interrupt on some systems.
            while not wait([run], timeout=0.1).done:
                pass
            run.result()
        return [run.result() for run in runs]
    finally:
        if stop is not None:
            stop.set()
        pool.shutdown(cancel_futures=True)
