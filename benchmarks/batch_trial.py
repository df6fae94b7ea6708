"""Kill a batch's worker and then the batch itself, on a real Dask cluster, and compare with local processes.

    python -m benchmarks.batch_trial            # 5 forms x 2 subjects x 2 groupings

The cluster is started here, on the loopback interface.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from distributed import Client, LocalCluster

import itemfair as fair

PLAN = """
[defaults]
method = "{method}"

[[form]]
file = "form*.csv"

[[grouping]]
group = "gender"
reference = "M"

[[grouping]]
group = "region"
reference = "north"
"""
SUBJECT = '[[subject]]\nname = "{name}"\nitems = "{letter}*"\n'
FILES = {"dif.csv", "impact.csv", "items.csv", "forest.png", "fit.nc", "report.html"}


def write_programme(folder, forms, subjects=("maths", "science"), method="nuts", items=8):
    """In every form, each subject's first item is harder for women."""
    for form in range(forms):
        data = fair.simulate_dif(
            600, items * len(subjects), dif={items * k: 0.7 for k in range(len(subjects))}, seed=form
        )
        names = [f"{subject[0].upper()}{j + 1}" for subject in subjects for j in range(items)]
        frame = data.to_frame()[list(data.items)].set_axis(names, axis=1)
        frame["gender"] = np.where(data.covariates["group"] == "focal", "F", "M")
        frame["region"] = np.resize(["north", "south"], len(frame))
        frame.to_csv(folder / f"form{form + 1}.csv", index=False)
    tables = [SUBJECT.format(name=name, letter=name[0].upper()) for name in subjects]
    (folder / "plan.toml").write_text("\n".join([PLAN.format(method=method), *tables]))
    return folder / "plan.toml"


def finished(out):
    """When each result was written. Every folder in sight must be whole."""
    times = {}
    for folder in out.glob("[!.]*/"):
        record = json.loads((folder / "analysis.json").read_text())
        assert set(record["files"]) >= FILES, f"{folder.name} lacks a file"
        for name, digest in record["files"].items():
            assert sha256((folder / name).read_bytes()).hexdigest() == digest, f"{folder.name}/{name} is not whole"
        times[folder.name] = (folder / "fit.nc").stat().st_mtime_ns
    return times


def tables(out):
    return {str(path.relative_to(out)): path.read_bytes() for path in out.rglob("*.csv")}


@contextmanager
def batch(plan, out, *options):
    with subprocess.Popen([sys.executable, "-m", "itemfair", "batch", plan, "--out", out, *options]) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_for(condition, process):
    while not (value := condition()):
        assert process.poll() is None, "the batch ended too soon"
        time.sleep(0.05)
    return value


def interrupted_run(plan, out, total, workers):
    """Finish the plan on Dask in spite of two kills. Returns how many analyses the second start kept."""
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1, "silence_logs": 50}
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=workers, **options) as cluster, Client(cluster, set_as_default=False) as client:
        pids = client.run(os.getpid)
        with batch(plan, out, "--scheduler", cluster.scheduler_address) as process:
            wait_for(lambda: len(finished(out)) >= total // 5, process)
            busy = wait_for(lambda: [worker for worker, tasks in client.processing().items() if tasks], process)
            os.kill(pids[busy[0]], signal.SIGKILL)
            at_kill = len(finished(out))
            wait_for(lambda: len(finished(out)) >= max(total // 2, at_kill + 1), process)
            assert "failed" not in (out / "analyses.csv").read_text()
            # The worst moment to die: while a result is being written.
            wait_for(lambda: list(out.glob(".unfinished-*/*/results/.unfinished-*/dif.csv")), process)
            process.kill()
        before = finished(out)
        assert len(before) < total and "not finished" in (out / "index.html").read_text(encoding="utf-8")
        with batch(plan, out, "--scheduler", cluster.scheduler_address) as process:
            assert process.wait() == 0
    after = finished(out)
    assert len(after) == total and before.items() <= after.items(), "a finished analysis was run again"
    return len(before)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--forms", type=int, default=5)
    options = parser.parse_args()
    total = 4 * options.forms
    with TemporaryDirectory() as name:
        folder = Path(name)
        plan = write_programme(folder, options.forms)
        with batch(plan, folder / "local", "--workers", "2") as process:
            assert process.wait() == 0
        kept = interrupted_run(plan, folder / "dask", total, workers=2)
        local = tables(folder / "local")
        assert local == tables(folder / "dask"), "the tables differ"
        assert not list((folder / "dask").glob(".unfinished-*"))
    print(f"\n{total} analyses survived a killed Dask worker and a killed batch, whose restart kept {kept}.")
    print(
        f"All {len(local)} tables equal those of local processes, byte for byte, and no result was ever half-written."
    )


if __name__ == "__main__":
    main()
