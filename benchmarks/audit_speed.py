"""Speed of calibrate, fit_aidif and the audit: python -m benchmarks.audit_speed [--peer PYTHON].

The peer is the PyPI package mirt, with its defaults and standard errors, run by the interpreter of its own
environment: `uv venv peer && uv pip install -p peer mirt`, then `--peer peer/bin/python`.
"""

import argparse
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

import itemfair as fair
from benchmarks.scorers import Scenario

PEER = """
import sys, time, mirt, numpy
scores = numpy.load(sys.argv[1]).astype(int)
mirt.fit_mirt(scores[:300, :5])
seconds = []
for _ in range(int(sys.argv[2])):
    start = time.perf_counter()
    fit = mirt.fit_mirt(scores, model="2PL", compute_standard_errors=True)
    seconds.append(time.perf_counter() - start)
print(mirt.__version__, min(seconds), fit.log_likelihood)
"""


def best(job: Callable[[], object], repeats: int) -> float:
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        job()
        seconds.append(time.perf_counter() - start)
    return min(seconds)


def calibration(peer: str | None, repeats: int) -> None:
    for n_people, n_items in ((5_000, 40), (50_000, 60), (500_000, 60)):
        data = fair.simulate_dif(n_people, n_items, link="logit", seed=1)
        log_likelihood = fair.calibrate(data).fit["log_likelihood"].item()
        ours = best(partial(fair.calibrate, data), repeats)
        line = f"calibrate {n_people:,} x {n_items}: {ours:.3f} s (log-likelihood {log_likelihood:.1f})"
        if peer and n_people <= 50_000:
            with tempfile.TemporaryDirectory() as folder:
                np.save(path := Path(folder) / "scores.npy", data.scores)
                output = subprocess.check_output([peer, "-c", PEER, path, str(repeats)], text=True)
            version, seconds, theirs = output.split()
            ratio = float(seconds) / ours
            line += f"; mirt {version}: {float(seconds):.3f} s ({float(theirs):.1f}), {ratio:.1f} times ours"
        print(line, flush=True)


def main(peer: str | None, repeats: int) -> None:
    calibration(peer, repeats)
    mappings = [each.to_dict() for each in fair.aidif.simulate_aidif_data(200).values()]
    for name, pair in (("calibrations", map(fair.aidif.as_aidif, mappings)), ("nested lists", mappings)):
        print(f"fit_aidif, 200 items, from {name}: {1000 * best(partial(fair.aidif.fit_aidif, *pair), 10):.0f} ms")
    for n_people, categories in ((50_000, 2), (50_000, 5), (500_000, 2)):
        scenario = Scenario(categories=categories, impact=-0.5, sizes=(n_people // 2,) * 2, n_items=20)
        job = partial(
            fair.audit_scoring, *scenario.draw(np.random.default_rng(1)), group="group", reference="reference"
        )
        print(f"audit {n_people:,} x 20, {categories} categories: {best(job, repeats):.2f} s", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", help="the Python of an environment with the package mirt")
    parser.add_argument("--repeats", type=int, default=3, help="the fastest of this many runs counts")
    main(**vars(parser.parse_args()))
