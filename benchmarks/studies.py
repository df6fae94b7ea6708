"""Running a simulation study: each data set's outcome is a line of JSON, so a stopped study goes on where it was."""

import argparse
import json
import warnings
import zlib
from concurrent.futures import as_completed
from pathlib import Path

import pandas as pd

import itemfair as fair

# Shorter than the default run, to afford thousands of fits. Noisier interval ends can only add false flags.
SHORT_RUN = {"chains": 2, "tune": 50, "draws": 400, "cores": 1, "progress": False}


def short_fit(model, seed):
    with warnings.catch_warnings(action="ignore", category=fair.ConvergenceWarning):
        return model.fit(seed=seed, **SHORT_RUN)


def _outcome(trial, condition, number):
    seed = zlib.crc32(f"{condition.name} {number}".encode())
    return {"condition": condition.name, "number": number, **trial(condition, seed)}


def run_study(name, description, conditions, trial):
    """Every outcome so far, after running those that the command line asks for and the file lacks."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("conditions", nargs="*", default=[""], help="any part of a condition's name")
    parser.add_argument("--data-sets", type=int)
    parser.add_argument("--out", type=Path, default=Path(f"results/{name}.jsonl"))
    parser.add_argument("--workers", type=int)
    parser.add_argument("--scheduler")
    arguments = parser.parse_args()
    arguments.out.parent.mkdir(parents=True, exist_ok=True)
    outcomes = list(map(json.loads, arguments.out.read_text().splitlines())) if arguments.out.exists() else []
    done = {(each["condition"], each["number"]) for each in outcomes}
    tasks = [
        (condition, number)
        for condition in conditions
        if any(part in condition.name for part in arguments.conditions)
        for number in range(condition.data_sets if arguments.data_sets is None else arguments.data_sets)
        if (condition.name, number) not in done
    ]
    tasks.sort(key=lambda task: task[1] / task[0].data_sets)
    with fair.executor(arguments.workers, arguments.scheduler) as pool, arguments.out.open("a") as file:
        for future in as_completed([pool.submit(_outcome, trial, *task) for task in tasks]):
            outcomes.append(future.result())
            print(json.dumps(outcomes[-1]), file=file, flush=True)
    return pd.DataFrame(outcomes)
