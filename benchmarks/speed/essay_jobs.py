"""Audits of essays from file to report, by `itemfair audit` and by RSMTool's rsmeval."""

import json
import os
import sys
from pathlib import Path
from tempfile import mkdtemp

from benchmarks.speed.measuring import Run, apart, program

STEP = "file to report"
_GROUPS = {"group": "reference", "gender": "F", "language": "L0"}


def _file(run: Run, essays: int, traits: int = 1) -> Path:
    essays = 2_000 if run.tiny else essays
    path = run.folder / f"essays-{essays}x{traits}.csv"
    if not path.exists():
        apart(_write, essays, traits, path.with_suffix(".draft"))
        path.with_suffix(".draft").replace(path)
    return path


def _write(essays: int, traits: int, path: Path) -> None:
    """Continuous AI scores, a second rater on a fifth, and variables of two, two and eight groups."""
    import numpy as np

    from benchmarks.essays import Essays

    rng = np.random.default_rng(1)
    frame = Essays(essays, traits, halo=0.5, impact=-0.6, scorer="continuous", penalty=0.1).frame(rng)
    gender, language = rng.choice(["F", "M"], essays), rng.choice([f"L{k}" for k in range(8)], essays)
    frame = frame.assign(gender=gender[frame["id"]], language=language[frame["id"]]).round(6)
    frame.drop(columns="trait" if traits == 1 else []).to_csv(path, index=False)


def ours(run: Run, essays: int, traits: int = 1) -> None:
    scores = ["--person=id", "--human-score=human", "--ai-score=ai", "--second-score=second"]
    groups = ["--group", *_GROUPS, "--reference", *_GROUPS.values(), "--separately"]
    options = [*scores, *groups, *["--item=trait"] * (traits > 1), f"--out={mkdtemp(dir=run.folder)}"]
    run.record(STEP, **program([sys.executable, "-m", "itemfair", "audit", _file(run, essays, traits), *options])[0])


def rsmeval(run: Run, essays: int) -> None:
    folder, programs = Path(mkdtemp(dir=run.folder)), run.peers.absolute() / "rsmtool" / "bin"
    settings = {
        "experiment_id": "essays",
        "predictions_file": str(_file(run, essays)),
        "id_column": "id",
        "human_score_column": "human",
        "second_human_score_column": "second",
        "system_score_column": "ai",
        "trim_min": 1,
        "trim_max": 5,
        "subgroups": list(_GROUPS),
    }
    (folder / "settings.json").write_text(json.dumps(settings))
    path = {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}  # its report runs in a Jupyter kernel of its own
    run.record(STEP, **program([programs / "rsmeval", folder / "settings.json", folder / "out"], env=path)[0])
