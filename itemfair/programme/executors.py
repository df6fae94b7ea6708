"""Where many fits run: local processes or a Dask cluster, both as a `concurrent.futures.Executor`."""

import os
import pickle
import subprocess
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from typing import Any

import cloudpickle

from itemfair.checks import check_whole
from itemfair.errors import ConvergenceWarning, InputError
from itemfair.fitting.threads import available_cores
from itemfair.programme.worker import send

_ATTEMPTS = 3
_CONNECT_SECONDS = 10
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_SERVE = "import sys; sys.path[:] = sys.argv[1:]; from itemfair.programme.worker import serve; serve()"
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
    """
    if scheduler is not None:
        if workers is not None:
            raise InputError("Give workers or scheduler, not both: a Dask cluster has its own workers.")
        with _connect(scheduler) as client:
            yield client.get_executor(pure=False)
        return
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
    """Threads that each drive one worker process.

    `ProcessPoolExecutor` fails every task when one process dies, leaves its processes running if their parent is
    killed, and runs the user's script again in each of them.
    """

    def __init__(self, workers: int) -> None:
        super().__init__(workers, thread_name_prefix="itemfair")
        self.workers = workers
        self._processes: dict[int, subprocess.Popen[bytes]] = {}
        self._starting, self._stopped = threading.Lock(), False

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return super().submit(self._run, partial(fn, *args, **kwargs))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Without `wait`, running tasks are killed."""
        super().shutdown(wait, cancel_futures=cancel_futures)
        with self._starting:
            self._stopped = True
            for process in self._processes.values():
                process.kill()
        super().shutdown()
        while self._processes:
            _reap(self._processes.popitem()[1])

    def _run(self, call: Callable[[], Any]) -> Any:
        request = cloudpickle.dumps(call)
        for _ in range(_ATTEMPTS):
            process = self._process()
            assert process.stdin and process.stdout
            try:
                send(process.stdin, request)
                reply = pickle.load(process.stdout)
            except (EOFError, OSError, pickle.UnpicklingError):
                _reap(process)
                continue
            succeeded, value = pickle.loads(reply)
            if succeeded:
                return value
            raise value
        raise WorkerDied(
            f"The worker process died {_ATTEMPTS} times (exit code {process.returncode}). "
            "If memory ran out, use fewer workers."
        )

    def _process(self) -> "subprocess.Popen[bytes]":
        """This thread's process, started anew if it has died."""
        thread = threading.get_ident()
        with self._starting:
            if self._stopped:
                raise CancelledError
            if thread not in self._processes or self._processes[thread].returncode is not None:
                self._processes[thread] = subprocess.Popen(
                    [sys.executable, "-c", _SERVE, *map(str, sys.path)],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    env=os.environ | _ONE_THREAD,
                    start_new_session=True,  # Ctrl-C is the parent's to handle
                )
            return self._processes[thread]


def _reap(process: "subprocess.Popen[bytes]") -> None:
    process.kill()
    with suppress(BrokenPipeError), process:  # leaving the block closes the pipes and waits
        pass
    process.wait()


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
