"""The least that reading can cost: pandas' own readers, which neither find the layout nor check a score."""

import sys
from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks.speed.peers.timing import timed

READERS = {
    ".csv": pd.read_csv,
    ".xlsx": partial(pd.read_excel, engine="calamine"),
    ".parquet": pd.read_parquet,
    ".sav": pd.read_spss,
    ".dta": pd.read_stata,
}

if __name__ == "__main__":
    path = Path(sys.argv[2])
    timed("read", partial(READERS[path.suffix], path))
