import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from itemfair.errors import InputError
from itemfair.programme import executors
from itemfair.programme.executors import WorkerDied, cores_per_fit, executor


@pytest.fixture(scope="module")
def pool():
    with executor(2) as pool:
        yield pool


def test_functions_without_a_module_run_and_may_print(pool):
    offset = 10
    assert list(pool.map(lambda x: print("noise") or x + offset, range(4))) == [10, 11, 12, 13]
    assert pool.submit(os.getpid).result() != os.getpid()
    assert pool.submit(os.getenv, "OPENBLAS_NUM_THREADS").result() == "1"


def test_an_error_comes_back_as_itself(pool):
    with pytest.raises(ValueError, match="invalid literal"):
        pool.submit(int, "x").result()


def test_a_killed_worker_costs_only_a_retry(pool, tmp_path):
    def die_once():
        if not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return "second try"

    assert pool.submit(die_once).result() == "second try"


def test_a_task_that_always_kills_its_worker_fails_alone(pool):
    futures = [pool.submit(os._exit, 9), *(pool.submit(abs, -n) for n in range(5))]
    assert isinstance(futures[0].exception(), WorkerDied)
    assert [future.result() for future in futures[1:]] == [0, 1, 2, 3, 4]


def test_leaving_the_block_stops_running_tasks():
    with executor(1) as pool:
        pid = pool.submit(os.getpid).result()
        futures = [pool.submit(time.sleep, 600) for _ in range(2)]
    assert all(future.done() for future in futures) and not psutil.pid_exists(pid)


def test_a_script_needs_no_guard_and_its_workers_die_with_it(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import os, time\nfrom itemfair.programme.executors import executor\n"
        "def work():\n    print(os.getpid(), flush=True)\n    time.sleep(600)\n"
        "with executor(1) as pool:\n    pool.submit(work).result()\n"
    )
    with subprocess.Popen([sys.executable, script], stderr=subprocess.PIPE, cwd=Path.cwd()) as parent:
        assert int(parent.stderr.readline()) != parent.pid
        parent.kill()
        assert parent.communicate(timeout=60)[1] == b""  # the pipe closes only when the worker has gone too


def test_fits_share_out_idle_cores(monkeypatch, pool):
    monkeypatch.setattr(executors, "available_cores", lambda: 8)
    assert [cores_per_fit(pool, n) for n in (1, 50)] == [8, 4]
    assert cores_per_fit(object(), 1) == 1


@pytest.mark.parametrize(
    ("options", "message"), [({"workers": 0}, "1 or more"), ({"workers": 2, "scheduler": "x"}, "not both")]
)
def test_bad_options(options, message):
    with pytest.raises(InputError, match=message), executor(**options):
        pass


def test_a_missing_dask_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match="pip install distributed"), executor(scheduler="unused"):
        pass


def test_an_address_that_does_not_answer(monkeypatch):
    monkeypatch.setattr(executors, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(InputError, match="No Dask scheduler answers"), executor(scheduler=address):
            pass


@pytest.fixture(scope="module")
def cluster():
    import dask
    from distributed import LocalCluster

    options = {"n_workers": 1, "threads_per_worker": 3, "dashboard_address": None, "host": "127.0.0.1"}
    with dask.config.set({"distributed.scheduler.allowed-failures": 0}), LocalCluster(**options) as cluster:
        yield cluster


def test_on_dask_a_deadly_task_fails_alone_and_finished_ones_stay_finished(cluster, tmp_path):
    def finish():
        with (tmp_path / "runs").open("a") as file:
            file.write("x")

    def neighbour(n):
        (tmp_path / str(n)).touch()
        while not (tmp_path / "died").exists():
            time.sleep(0.02)
        time.sleep(0.2)
        return n

    def deadly():
        while not ((tmp_path / "0").exists() and (tmp_path / "1").exists()):
            time.sleep(0.02)
        (tmp_path / "died").touch()
        os._exit(1)

    with executor(scheduler=cluster.scheduler_address) as pool:
        finished = pool.submit(finish)
        finished.result()
        futures = [pool.submit(deadly), pool.submit(neighbour, 0), pool.submit(neighbour, 1)]
        assert isinstance(futures[0].exception(120), WorkerDied)
        assert [future.result(120) for future in futures[1:]] == [0, 1]
    assert (tmp_path / "runs").read_text() == "x"


def test_on_dask_a_result_that_cannot_be_fetched_is_an_error_and_no_endless_wait(cluster):
    class Unreadable:
        def __reduce__(self):
            return int, ("lost on the way",)

    with executor(scheduler=cluster.scheduler_address) as pool:
        assert pool.submit(lambda: Unreadable()).exception(120) is not None
        assert pool.submit(abs, -1).result(120) == 1
