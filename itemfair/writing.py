"""Writing files: whole or not at all, and safe to open in a spreadsheet."""

from __future__ import annotations

import os
import secrets
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from itemfair.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

_FORMULA_STARTS = ("=", "+", "-", "@")


@contextmanager
def atomic(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path beside `path`, which replaces `path` only if the block succeeds.

    The temporary name keeps the suffix, for writers that choose a format by it. Missing folders are made.
    """
    target = Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary = target.with_name(f".{target.stem[:40]}.{secrets.token_hex(4)}{target.suffix}")
    try:
        yield temporary
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


def check_folder(folder: Path, names: Sequence[str] = (), inputs: Iterable[Path] = ()) -> None:
    """Refuse a folder that cannot be written, or in which the files `names` would replace one of `inputs`."""
    existing = next(each for each in (folder, *folder.absolute().parents) if each.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise InputError(
            f"Results cannot go in {str(folder)!r}: {str(existing)!r} is not a writable folder. Change --out."
        )
    old = [folder / name for name in names if (folder / name).exists()]
    for path in inputs:
        if path.exists() and any(map(path.samefile, old)):
            raise InputError(
                f"The results would overwrite the input file {str(path)!r}. Name another folder with --out."
            )


@contextmanager
def replacing(folder: Path, names: Sequence[str]) -> Iterator[Path]:
    """Yield a folder for drafts. Only if the block succeeds do they replace the files `names` of an earlier run."""
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".unfinished-", dir=folder) as drafts:
        yield Path(drafts)
        for name in names:
            if Path(drafts, name).exists():
                Path(drafts, name).replace(folder / name)
            else:
                (folder / name).unlink(missing_ok=True)


def write_table(frame: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write a table as UTF-8 CSV, without its index. Text that a spreadsheet would run gets a leading apostrophe."""
    safe = frame.rename(columns=_as_text)
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind in "OSU":
            safe.isetitem(position, frame.iloc[:, position].astype(object).map(_as_text))
    with atomic(path) as temporary:
        # Excel reads UTF-8 only after a byte order mark, which plain ASCII can do without.
        text = safe.to_csv(index=False, lineterminator="\r\n")
        temporary.write_text(text, encoding="ascii" if text.isascii() else "utf-8-sig", newline="")


def _as_text(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS) else value
