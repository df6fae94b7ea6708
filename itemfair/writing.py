"""Writing files: whole or not at all, and safe to open in a spreadsheet."""

import glob
import os
import secrets
import shutil
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from itemfair.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

_FORMULA_STARTS = ("=", "+", "-", "@")
_ABANDONED_SECONDS = 600
_PRIVATE = "fit.nc"
# The files that `replacing` holds open, with no name yet, for `write_private` in this process or a forked one.
_reserved: dict[Path, int | None] = {}


@contextmanager
def atomic(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path beside `path`, which replaces `path` only if the block succeeds.

    The temporary name keeps the suffix, for writers that choose a format by it. Missing folders are made.
    """
    target = Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary = target.with_name(f".{target.stem[:40]}.{secrets.token_hex(4)}{target.suffix}")
    _clear_abandoned(
        target.parent, f"{glob.escape(f'.{target.stem[:40]}.')}{'[0-9a-f]' * 8}{glob.escape(target.suffix)}"
    )
    try:
        with _naming_errors(target):
            yield temporary
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


def write_private(content: bytes | memoryview, path: str | os.PathLike[str]) -> None:
    """Write people's data, readable by the owner alone.

    Where the system allows it, the file has no name until it is whole, so a killed process leaves no copy.
    """
    if (reserved := _reserved.get(Path(path))) is not None:
        with _naming_errors(path), os.fdopen(os.dup(reserved), "wb") as file:
            file.write(content)
        return
    with atomic(path) as temporary, _unnamed(temporary) as descriptor:
        flags = os.O_CREAT | os.O_EXCL | os.O_WRONLY | getattr(os, "O_BINARY", 0)
        with os.fdopen(os.open(temporary, flags, 0o600) if descriptor is None else os.dup(descriptor), "wb") as file:
            file.write(content)


@contextmanager
def _unnamed(path: Path) -> Iterator[int | None]:
    """Yield a private file that gets its name if the block writes it and succeeds. None if the system has no such."""
    descriptor = None
    with suppress(AttributeError, OSError):
        if Path("/proc/self/fd").is_dir():
            descriptor = os.open(path.parent, os.O_TMPFILE | os.O_WRONLY, 0o600)
    try:
        yield descriptor
        if descriptor is not None and os.fstat(descriptor).st_size:
            # Given a descriptor, Python calls linkat, which alone follows the link in /proc.
            os.link(f"/proc/self/fd/{descriptor}", path, src_dir_fd=descriptor)
    finally:
        if descriptor is not None:
            os.close(descriptor)


@contextmanager
def _naming_errors(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno is not None and error.filename is None:
            error.filename = os.fspath(path)  # a full disk does not say which file
        raise


def _clear_abandoned(folder: Path, pattern: str) -> None:
    """Remove the drafts that a killed run left."""
    for draft in folder.glob(pattern):
        with suppress(OSError):
            if time.time() - draft.stat().st_mtime > _ABANDONED_SECONDS:
                shutil.rmtree(draft) if draft.is_dir() else draft.unlink()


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
    """Yield a folder for drafts. Only if the block succeeds do they replace the files `names` of an earlier run.

    The fit, which holds people's answers, has no name until then, so a killed run leaves no copy among the drafts.
    """
    folder.mkdir(parents=True, exist_ok=True)
    _clear_abandoned(folder, ".unfinished-????????")
    with TemporaryDirectory(prefix=".unfinished-", dir=folder) as drafts:
        with _unnamed(private := Path(drafts, _PRIVATE)) as _reserved[private]:
            try:
                yield Path(drafts)
            finally:
                del _reserved[private]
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
