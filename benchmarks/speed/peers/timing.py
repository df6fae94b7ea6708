"""How the Python peers that do not sample report a step."""

import json
import time
from collections.abc import Callable
from statistics import median

_PATIENCE = 3.0  # seconds, after which a step is not repeated


def timed[T](step: str, call: Callable[[], T], facts: Callable[[T], dict] = lambda result: {}) -> T:
    """Print the median of up to three calls."""
    walls, cpus = [], []
    while len(walls) < 3 and sum(walls) < _PATIENCE:
        wall, cpu = time.perf_counter(), time.process_time()
        result = call()
        walls.append(time.perf_counter() - wall)
        cpus.append(time.process_time() - cpu)
    print(json.dumps({"step": step, "wall": median(walls), "cpu": median(cpus), **facts(result)}), flush=True)
    return result
