"""A batch's output folder.

An analysis's folder appears by one rename, with its record inside, so it is whole or absent whenever the batch is
killed. One that no longer fits its plan is moved aside before any fitting starts, and is never deleted.
"""

import hashlib
import json
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from filelock import FileLock, Timeout

from itemfair.data.names import fold
from itemfair.errors import InputError
from itemfair.writing import check_folder

RECORD, RECORD_FORMAT = "analysis.json", 1
OUTDATED = "outdated"
INDEX, REVIEW, ANALYSES = "index.html", "review.csv", "analyses.csv"
_DRAFTS = ".unfinished-batch-"


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def seal(folder: Path, basis: str, findings: dict[str, Any]) -> None:
    """Record what the files in `folder` came from, what they hold, and what the index needs of them."""
    files = {path.name: digest(path) for path in sorted(folder.iterdir())}
    record = {"format": RECORD_FORMAT, "basis": json.loads(basis), "files": files, "findings": findings}
    (folder / RECORD).write_text(json.dumps(record), encoding="ascii")


def current(folder: Path, basis: str | None) -> dict[str, Any] | None:
    """The findings in `folder`, if it is whole and came from this basis."""
    try:
        record = json.loads((folder / RECORD).read_bytes())
        if (
            record["format"] == RECORD_FORMAT
            and json.dumps(record["basis"]) == basis
            and all(digest(folder / name) == sealed for name, sealed in record["files"].items())
        ):
            return dict(record["findings"])
    except OSError, ValueError, KeyError, TypeError:
        pass
    return None


def check_room(out: Path, names: Iterable[str], inputs: Iterable[Path]) -> None:
    """Refuse an output folder in which the batch would move or replace something that it did not write."""
    check_folder(out)
    names = list(names)
    for name in names:
        folder = out / name
        if folder.exists() and not (folder / RECORD).exists() and (folder.is_file() or any(folder.iterdir())):
            raise InputError(
                f"{str(folder)!r} exists and is not a batch's result. Move it, rename the analysis or change --out."
            )
    taken, root = {fold(name) for name in (*names, INDEX, REVIEW, ANALYSES)}, out.resolve()
    for path in map(Path.resolve, set(inputs)):
        if root in path.parents and fold(path.relative_to(root).parts[0]) in taken:
            raise InputError(f"The results would replace the input file {str(path)!r}. Move it or change --out.")


@contextmanager
def drafting(out: Path) -> Iterator[Path]:
    """Take sole use of `out`, and yield a new folder for work in progress. A killed batch's is cleared away."""
    out.mkdir(parents=True, exist_ok=True)
    lock = FileLock(out / ".batch.lock", timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(f"Another batch is writing to {str(out)!r}. Wait for it, or change --out.") from None
    try:
        _clear_drafts(out)
        drafts = Path(mkdtemp(prefix=_DRAFTS, dir=out))
        shutil.copymode(out, drafts)  # a cluster's workers may run as another user
        yield drafts
    finally:
        _clear_drafts(out)
        lock.release()


def set_aside(folder: Path) -> None:
    """Move an analysis's folder, with anything that was added to it, to outdated/NAME.NUMBER."""
    if not folder.exists():
        return
    if not any(folder.iterdir()):
        folder.rmdir()
        return
    attic = folder.parent / OUTDATED
    attic.mkdir(exist_ok=True)
    folder.rename(next(path for n in count(1) if not (path := attic / f"{folder.name}.{n}").exists()))


def strays(out: Path, names: Iterable[str]) -> list[str]:
    """Results in `out` that the plan does not ask for."""
    wanted = {fold(name) for name in names}
    return sorted(path.parent.name for path in out.glob(f"*/{RECORD}") if fold(path.parent.name) not in wanted)


def _clear_drafts(out: Path) -> None:
    for drafts in out.glob(f"{_DRAFTS}*"):
        shutil.rmtree(drafts, ignore_errors=True)  # a worker that outlived its batch may still be writing there
