"""Work spread over threads, which compiled code and NumPy let run at once."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from threading import Event


def in_threads[T, R](function: Callable[[T], R], tasks: Iterable[T], cores: int, stop: Event | None = None) -> list[R]:
    """Each task's result. Ctrl-C or an error sets `stop`, waits for the running tasks, and goes on up.

    So nothing partial can pass for a whole result.
    """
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
