"""Running each case in a fresh process, within its time limit."""

import multiprocessing
import os
import platform
import re
import signal
import subprocess
import time
import warnings
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from benchmarks.speed.cases import CASES, Case
from benchmarks.speed.measuring import ROOT, Figures, Run
from benchmarks.speed.peering import PEERS

_LIBRARIES = ("itemfair", "pymc", "nutpie", "arviz", "numba", "numpy", "pandas")


def attempt(case: Case, run: Run) -> str:
    """Run a case, and record and return how it ended."""
    peer = PEERS[case.peer].version(run.peers) if case.peer else None
    run.record(None, setting=_setting(run) | ({"peer": f"{PEERS[case.peer].package} {peer}"} if peer else {}))
    began = time.perf_counter()
    if case.peer and not peer:
        status = "not run: not installed"
    else:
        if case.warm == "another" and not run.tiny:
            _within_limit(case, _rehearsal(run))
        status = _within_limit(case, run)
    run.record(None, status=status, seconds=time.perf_counter() - began)
    return status


def _rehearsal(run: Run) -> Run:
    return replace(run, results=None, tiny=True)


def _within_limit(case: Case, run: Run) -> str:
    process = multiprocessing.get_context("spawn").Process(target=_work, args=(run,))
    process.start()
    try:
        process.join(case.limit)
        return {None: f"over {case.limit} s", 0: "done"}.get(process.exitcode, "failed")
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)  # type: ignore[arg-type]
        process.kill()
        process.join()


def _work(run: Run) -> None:
    os.setsid()  # so that whatever the case starts can be ended with it
    case = CASES[run.case]
    if case.warm == "same" and not run.tiny:
        with warnings.catch_warnings(action="ignore"):
            case.job(_rehearsal(run))
    case.job(run)


def _setting(run: Run) -> Figures:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    details = Path("/proc/cpuinfo").read_text() if platform.system() == "Linux" else ""
    name, speed = (re.search(rf"{field}\s*: (.+)", details) for field in ("model name", "cpu MHz"))
    processor = (name[1] if name else platform.machine()) + (f" at {float(speed[1]) / 1000:.1f} GHz" if speed else "")
    commit = subprocess.run(["git", "describe", "--always", "--dirty"], cwd=ROOT, capture_output=True, text=True)
    return {
        "hardware": f"{cores} cores of {processor}, {memory:.0f} GiB, {platform.system()}",
        "software": ", ".join([f"Python {platform.python_version()}", *(f"{n} {version(n)}" for n in _LIBRARIES)]),
        "commit": commit.stdout.strip(),
        "date": datetime.now(UTC).isoformat(timespec="seconds"),
        "tiny": run.tiny,
    }
