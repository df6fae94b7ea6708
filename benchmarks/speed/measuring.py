"""Timing calls and programs.

A child process inherits its parent's peak memory, so whatever starts a measured program imports nothing heavy.
"""

import json
import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from tempfile import TemporaryFile
from typing import Any

ROOT = Path(__file__).parents[2]
_RSS_PER_MB = 1e6 if sys.platform == "darwin" else 1e6 / 1024

type Figures = dict[str, Any]


@dataclass(frozen=True)
class Run:
    """What a case's job is given. A `tiny` run shrinks the data, and one with no `results` file only warms caches."""

    case: str
    folder: Path  # for inputs, which the cases of one run share
    peers: Path
    results: Path | None
    tiny: bool = False

    def record(self, step: str | None, **figures: Any) -> None:
        if self.results:
            with self.results.open("a") as file:
                print(json.dumps({"case": self.case, "step": step, **figures}), file=file)

    def time[T](
        self, step: str, call: Callable[[], T], *, repeats: int = 1, facts: Callable[[T], Figures] | None = None
    ) -> T:
        """Record the median of `repeats` calls, with any `facts` about the result, which is returned."""
        timings = []
        for _ in range(1 if self.tiny else repeats):
            wall, cpu = time.perf_counter(), cpu_seconds()
            result = call()
            timings.append({"wall": time.perf_counter() - wall, "cpu": cpu_seconds() - cpu, "peak_mb": peak_mb()})
        self.record(step, **medians(timings), **(facts(result) if facts else {}))
        return result


def cpu_seconds() -> float:
    """Of every thread of this process, and of the children that have ended."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def peak_mb() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / _RSS_PER_MB


def medians(timings: Sequence[Figures]) -> Figures:
    return {name: median(each[name] for each in timings) for name in timings[0]}


def program(
    arguments: Sequence[Any], *, env: Mapping[str, str] | None = None, accepted: Sequence[int] = (0,)
) -> tuple[Figures, str]:
    """Run a program, and give its figures and output. The peak is that of its largest process."""
    with TemporaryFile("w+") as output, TemporaryFile("w+") as errors:
        start = time.perf_counter()
        environment = os.environ | dict(env or {})
        child = subprocess.Popen(list(map(str, arguments)), stdout=output, stderr=errors, env=environment, cwd=ROOT)
        _, status, usage = os.wait4(child.pid, 0)
        wall, child.returncode = time.perf_counter() - start, os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if child.returncode not in accepted:
            raise RuntimeError(f"Exit code {child.returncode}:\n{output.read()[-1000:]}{errors.read()[-3000:]}")
        figures = {"wall": wall, "cpu": usage.ru_utime + usage.ru_stime, "peak_mb": usage.ru_maxrss / _RSS_PER_MB}
        return figures | {"exit_code": child.returncode}, output.read()


def apart[T](function: Callable[..., T], *arguments: Any) -> T:
    """Call a function in another process, so that its imports and memory do not count here."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()
