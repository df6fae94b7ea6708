"""CPU time and peak memory of reading a wide CSV file: python benchmarks/reading.py [PEOPLE] [ITEMS]."""

import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import itemfair as fair


def write(path: Path, n_people: int, n_items: int) -> None:
    import pyarrow as pa
    import pyarrow.csv

    data = fair.simulate_dif(n_people, n_items, seed=1)
    columns = {"id": data.persons, "group": data.covariates["group"].astype(str)}
    pyarrow.csv.write_csv(pa.table(columns | dict(zip(data.items, data.scores.T, strict=True))), path)


def read(path: Path) -> str:
    start = time.process_time()
    data = fair.read_responses(path, items="item*", person="id")
    seconds, peak = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return f"{data.scores.shape[0]:,} x {data.scores.shape[1]}: {seconds:.1f} CPU s with imports, {peak:.0f} MB peak"


if __name__ == "__main__":
    sizes = [int(value) for value in sys.argv[1:]]
    # A process for each step, so that writing does not count towards the peak.
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool,
    ):
        path = Path(folder) / "scores.csv"
        pool.submit(write, path, *sizes, *(1_000_000, 60)[len(sizes) :]).result()
        print(pool.submit(read, path).result())
