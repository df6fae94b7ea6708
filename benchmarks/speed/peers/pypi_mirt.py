"""The PyPI package mirt, with its defaults. Arguments: task, CSV file, the items' prefix, group column, reference."""

import csv
import sys
from pathlib import Path

import mirt
import numpy as np
from mirt.utils.empirical import mantel_haenszel

from benchmarks.speed.peers.timing import timed


def main(task: str, path: str, prefix: str, group: str, reference: str) -> None:
    with Path(path).open() as file:
        names, *rows = csv.reader(file)
    items, column = [i for i, name in enumerate(names) if name.startswith(prefix)], names.index(group)
    scores = np.array([[int(row[i] or -1) for i in items] for row in rows])
    focal = np.array([row[column] != reference for row in rows]).astype(int)
    del rows
    family = "GRM" if scores.max() > 1 else "2PL"
    mirt.fit_mirt(scores[:300, :5], model=family)  # whatever loads on first use

    def calibrate() -> object:
        return mirt.fit_mirt(scores, model=family, compute_standard_errors=True)

    def each_item() -> list:
        totals = scores.sum(axis=1).astype(float)
        return [mantel_haenszel(scores, focal, totals, j, n_strata=len(items) + 1) for j in range(len(items))]

    if task == "calibrate":
        timed("calibrate", calibrate, lambda fit: {"log_likelihood": fit.log_likelihood})
    elif task == "dif":
        # Wald tests, its quickest route from scores to flags. Its default refits the model for each item.
        timed("fit", lambda: mirt.dif(scores, focal, model=family, method="wald"))
    elif task == "classical":
        timed("Mantel-Haenszel", each_item)
    else:
        raise ValueError(task)


if __name__ == "__main__":
    main(*sys.argv[1:])
