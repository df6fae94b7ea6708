"""Where many fits run: local processes or a Dask cluster, both as a `concurrent.futures.Executor`."""

import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from functools import partial
from typing import Any
from uuid import uuid4

from loky import ProcessPoolExecutor
from loky.backend import resource_tracker
from loky.process_executor import TerminatedWorkerError

from itemfair.checks import check_whole
from itemfair.errors import ConvergenceWarning, InputError
from itemfair.fitting.threads import available_cores

_ATTEMPTS = 3
_CONNECT_SECONDS = 10
_IN_FLIGHT = 256  # tasks on a Dask cluster at once
_ENV = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_ENV["LOKY_MAX_MEMORY_LEAK_SIZE"] = "1e15"  # or loky takes a large fit for a leak, and restarts the worker
_FITTING = threading.Lock()


class WorkerDied(RuntimeError):
    """Every worker process that took up a task died."""


@contextmanager
def executor(workers: int | None = None, scheduler: str | None = None) -> Iterator[Executor]:
    """An executor for `batch`, `power` or any other work. Leaving the block abandons unfinished tasks.

    Parameters
    ----------
    workers : int, optional
        The number of local processes: one per core by default. They start when first needed, each with one BLAS
        thread. A task whose process is killed starts again in a new one. Scripts need no ``__main__`` guard, and
        functions defined in a notebook can be submitted.
    scheduler : str, optional
        The address of a running Dask scheduler, to use in place of local processes. Needs the extra ``dask``.

    Examples
    --------
    >>> with fair.executor(workers=2) as pool:  # doctest: +SKIP
    ...     fair.batch("plan.toml", out="results", executor=pool)
    """
    if scheduler is not None:
        if workers is not None:
            raise InputError("Give workers or scheduler, not both: a Dask cluster has its own workers.")
        pool: Executor = DaskPool(_connect(scheduler))
    else:
        pool = LocalPool(available_cores() if workers is None else check_whole("workers", workers, 1))
    try:
        yield pool
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def given_or_local(given: Executor | None) -> Any:
    """A context for the caller's executor, which stays open, or else for local processes."""
    return executor() if given is None else nullcontext(given)


def cores_per_fit(pool: Executor, n_tasks: int) -> int:
    """One, unless local workers leave cores idle."""
    return max(1, available_cores() // min(pool.workers, n_tasks)) if isinstance(pool, LocalPool) else 1


@contextmanager
def fitting_alone() -> Iterator[None]:
    """Wraps a task that fits a model and reports convergence itself.

    An executor may run tasks in threads, but PyTensor's compiler and Matplotlib are not thread-safe.
    """
    with _FITTING, warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        yield


class LocalPool(ThreadPoolExecutor):
    """Threads that each drive a pool of one process, since a pool fails all of its tasks when a process dies."""

    def __init__(self, workers: int) -> None:
        super().__init__(workers, thread_name_prefix="itemfair")
        self.workers = workers
        self._pools: dict[int, ProcessPoolExecutor] = {}
        self._starting, self._stopped = threading.Lock(), False
        # This helper process tidies up after a killed parent, and need not say so.
        sys.warnoptions.append("ignore:resource_tracker")
        resource_tracker.ensure_running()
        sys.warnoptions.pop()

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return super().submit(self._run, partial(fn, *args, **kwargs))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Without `wait`, running tasks are killed."""
        super().shutdown(wait, cancel_futures=cancel_futures)
        with self._starting:
            self._stopped = True
            for pool in self._pools.values():
                pool.shutdown(kill_workers=True)
        super().shutdown()

    def _run(self, call: Callable[[], Any]) -> Any:
        thread = threading.get_ident()
        for attempt in range(_ATTEMPTS):
            with suppress(TerminatedWorkerError):
                with self._starting:
                    if self._stopped:
                        raise CancelledError
                    if attempt or thread not in self._pools:
                        self._pools[thread] = ProcessPoolExecutor(
                            1, initializer=_follow, initargs=(os.getpid(),), env=_ENV
                        )
                    future = self._pools[thread].submit(call)
                return future.result()
        raise WorkerDied(f"The worker process died {_ATTEMPTS} times. If memory ran out, use fewer workers.")


class DaskPool(ThreadPoolExecutor):
    """Threads that each see one task through a Dask cluster.

    Dask's own executor keeps finished tasks, which are computed again if their worker dies, and never resolves a
    future whose result fails to arrive.
    """

    def __init__(self, client: Any) -> None:
        super().__init__(_IN_FLIGHT, thread_name_prefix="itemfair")
        self._client, self._queue, self._free = client, threading.Lock(), threading.Semaphore(_IN_FLIGHT)

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return super().submit(self._run, partial(fn, *args, **kwargs))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Without `wait`, running tasks are abandoned."""
        super().shutdown(wait, cancel_futures=cancel_futures)
        self._client.close()

    def _run(self, call: Callable[[], Any]) -> Any:
        from distributed import KilledWorker

        # Dask blames every task that a dying worker held, so a suspect gets a second try with no other running.
        for places in (1, _IN_FLIGHT):
            with self._queue:
                for _ in range(places):
                    self._free.acquire()
            try:
                with suppress(KilledWorker), ExitStack() as held:
                    future = self._client.submit(call, key=f"itemfair-{uuid4()}")
                    held.callback(future.release)
                    return future.result()
            finally:
                self._free.release(places)
        raise WorkerDied("Every Dask worker that took up the task died. If memory ran out, give the workers more.")


def _follow(parent: int) -> None:
    """Leave Ctrl-C and standard output to the parent, and end when it does, however it goes."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(2, 1)
    threading.Thread(target=watch, daemon=True).start()


def _connect(scheduler: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("A scheduler needs Dask. Install it with: pip install distributed") from None
    try:
        return Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {scheduler!r} ({error}). Give the address that `dask scheduler` prints, "
            "such as tcp://127.0.0.1:8786."
        ) from None
