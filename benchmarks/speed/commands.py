"""Jobs that time the `itemfair` command, from the start of its process to the end."""

import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from benchmarks.speed.inputs import Data
from benchmarks.speed.library import plan
from benchmarks.speed.measuring import Run, medians, program
from itemfair.cli.outputs import DONE, NOT_CONVERGED

_ITEMFAIR = (sys.executable, "-m", "itemfair")


def _time(
    run: Run, step: str, arguments: Sequence[Any], *, repeats: int = 1, fits: bool = True, **options: Any
) -> None:
    accepted = (DONE, NOT_CONVERGED) if fits else (DONE,)
    timings = [program(arguments, accepted=accepted, **options)[0] for _ in range(1 if run.tiny else repeats)]
    verdict = {"converged": all(each["exit_code"] == DONE for each in timings)} if fits else {}
    run.record(step, **medians(timings), **verdict)


def _options(**values: Any) -> list[str]:
    return [f"--{name.replace('_', '-')}={value}" for name, value in values.items()]


def _out(run: Run) -> str:
    return f"--out={mkdtemp(dir=run.folder)}"


def start_up(run: Run) -> None:
    _time(run, "itemfair --help", [*_ITEMFAIR, "--help"], repeats=5, fits=False)
    for statement in ("import itemfair", "import itemfair.aidif", "from itemfair import DIFModel"):
        _time(run, statement, [sys.executable, "-c", statement], repeats=3, fits=False)


def demo(run: Run) -> None:
    _time(run, "itemfair demo", [*_ITEMFAIR, "demo", _out(run)])


def dif(run: Run, data: Data, method: str = "auto", cold: bool = False) -> None:
    """From the file to the report. A cold run starts with empty numba, PyTensor and Matplotlib caches."""
    data, caches = data.sized(run), Path(mkdtemp(dir=run.folder))
    options = _options(**data.columns, **data.grouping, method=method, seed=1)
    empty = {
        "NUMBA_CACHE_DIR": str(caches / "numba"),
        "PYTENSOR_FLAGS": f"base_compiledir={caches / 'pytensor'}",
        "MPLCONFIGDIR": str(caches / "matplotlib"),
    }
    arguments = [*_ITEMFAIR, "dif", data.file(run), *options, _out(run)]
    _time(run, "itemfair dif", arguments, repeats=3 if data.verbal and not cold else 1, env=empty if cold else None)


def items(run: Run, data: Data) -> None:
    data = data.sized(run)
    arguments = [*_ITEMFAIR, "items", data.file(run), *_options(**data.columns, **data.grouping), _out(run)]
    _time(run, "itemfair items", arguments, fits=False)


def explain(run: Run, data: Data) -> None:
    data = data.sized(run)
    options = _options(**data.columns, features=data.file(run, "features.csv"), formula=data.features, seed=1)
    _time(run, "itemfair explain", [*_ITEMFAIR, "explain", data.file(run), *options, _out(run)])


def audit(run: Run, data: Data) -> None:
    data = data.sized(run)
    files, options = [data.file(run, "human.csv"), data.file(run, "ai.csv")], _options(**data.columns, **data.grouping)
    _time(run, "itemfair audit", [*_ITEMFAIR, "audit", *files, *options, _out(run)], fits=False)


def batch(run: Run, data: Data, forms: int) -> None:
    arguments = [*_ITEMFAIR, "batch", plan(run, data, forms), _out(run)]
    _time(run, "itemfair batch", arguments)
    _time(run, "again, with nothing changed", arguments)
