"""From a TOML plan to the analyses that it asks for. A slip anywhere in it is refused before any work starts."""

import glob
import math
import re
import tomllib
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from typing import Any

from itemfair.data.names import find, fold, label, natural
from itemfair.errors import InputError
from itemfair.models.priors import Priors
from itemfair.programme.batch.folders import OUTDATED
from itemfair.programme.batch.task import Analysis

MAX_ANALYSES = 20_000
_MAX_NAME = 240  # bytes: file systems allow 255, and a Chinese or Hindi character takes three
_CROSSED = ("form", "subject", "grouping")
_FOUND_UNLESS_FALSE = ("guessing", "skew", "testlets", "random_responders")
_WINDOWS_DEVICES = r"con|prn|aux|nul|com\d|lpt\d"

type Entry = dict[str, Any]

# The TOML types that each setting takes, with the words for them.
_KINDS: dict[tuple[str, tuple[type, ...]], str] = {
    ("text in quotes", (str,)): (
        "name person item response features weights encoding link dif slopes ordinal covariates method trait item_text"
        " dif_by"
    ),
    ("a name or a list of names", (str, list)): "file items reverse cluster strata replicates group anchor",
    ("a list of names", (list,)): "header",
    ("a value or a list of values", (str, int, float, bool, list)): "missing wrong reference",
    ("a file, the answers in quotes, a list or a table", (str, list, dict)): "key",
    ("[low, high] or a table of them", (list, dict)): "score_range",
    ("a name or a number", (str, int)): "sheet",
    ("a whole number", (int,)): "seed draws tune chains cores",
    ("a number", (int, float)): "ci_prob fdr cut target_accept",
    ("true or false", (bool,)): "equal_variance skip_unreached keep_ids pooled turn",
    ("a table, such as { No = 0, Yes = 1 }", (dict,)): "scores labels",
    ('"auto", a number, true, false or a table', (str, int, float, bool, dict)): "guessing skew",
    ('"auto", a number or false', (str, float)): "random_responders",
    ('an item feature or a table, such as { A = "A*", B = ["Q1", "Q2"] }', (str, dict)): "testlets scales",
    ("a table, such as { dif = 0.5 }", (dict,)): "priors",
}
SETTINGS = {key: kind for kind, keys in _KINDS.items() for key in keys.split()}


def read_plan(path: Path) -> list[Analysis]:
    """Every form by every subject by every grouping, and then each single analysis."""
    try:
        plan = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        raise InputError(f"There is no plan {str(path)!r}.") from None
    except UnicodeDecodeError:
        raise InputError(f"The plan {path.name} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"The plan {path.name} is not valid TOML: {error}. Text needs quotes, and a path takes / for \\."
        ) from None
    with _within(path.name):
        sections = _sections(plan, path.absolute().parent)
    defaults = {key: value for entry in sections.get("defaults", ()) for key, value in entry.items()}
    crossed = [sections[name] for name in _CROSSED if sections.get(name)]
    singles = sections.get("analysis", [])
    total = math.prod(map(len, crossed)) * bool(crossed) + len(singles)
    if not 0 < total <= MAX_ANALYSES:
        raise InputError(
            f"{path.name} asks for {total:,} analyses. It needs a [[form]] or an [[analysis]], "
            f"and the limit is {MAX_ANALYSES:,}."
        )
    analyses: dict[str, Analysis] = {}
    for entries in [*(product(*crossed) if crossed else ()), *((entry,) for entry in singles)]:
        name = "-".join(entry["name"] for entry in entries)
        with _within(f"{path.name}, analysis {name!r}"):
            _check_name(name)
            if fold(name) in analyses:
                raise InputError(
                    f"It would share a folder with {analyses[fold(name)].name!r}. Give one of them another name."
                )
            analyses[fold(name)] = _analysis(name, defaults, entries)
    return list(analyses.values())


def _sections(plan: dict[str, Any], folder: Path) -> dict[str, list[Entry]]:
    sections: dict[str, list[Entry]] = {}
    for title, content in plan.items():
        if title in SETTINGS:
            raise InputError(f"The setting {title!r} belongs under a heading, such as [defaults].")
        section = find(title, ("defaults", *_CROSSED, "analysis"), "section")
        for number, table in enumerate(content if isinstance(content, list) else [content], 1):
            with _within("[defaults]" if section == "defaults" else f"[[{section}]] number {number}"):
                if not isinstance(table, dict):
                    raise InputError(f"It must be a table of settings, and is {table!r}.")
                entry = dict(_setting(key, value, folder) for key, value in table.items())
                if section == "defaults" and ("name" in entry or len(entry.get("file", ())) > 1):
                    raise InputError("A name, or several files, cannot be a default. Move them to a [[form]].")
                sections.setdefault(section, []).extend(_named(entry, section))
    return sections


def _setting(key: str, value: Any, folder: Path) -> tuple[str, Any]:
    """A checked setting, with its paths made whole. False stays, to switch a default off."""
    key = find(key, SETTINGS, "setting")
    words, types = SETTINGS[key]
    if value is False and key not in ("name", "file", "group", "dif"):
        return key, value if key in ("reference", "missing", "wrong", *_FOUND_UNLESS_FALSE) or types == (
            bool,
        ) else None
    if type(value) not in types or not _is_plain(value):
        raise InputError(f"{key} = {value!r} must be {words}.")
    if key == "file":
        patterns = value if isinstance(value, list) else [value]
        if not patterns:
            raise InputError("file = [] names no file.")
        return key, list(dict.fromkeys(path for pattern in patterns for path in _files(str(pattern), folder)))
    if key == "features" or (key == "key" and isinstance(value, str) and not value.isalnum()):
        return key, folder / Path(value).expanduser()
    if key == "priors":
        return key, {find(name, vars(Priors()), "prior"): scale for name, scale in value.items()}
    if key == "score_range":
        for ends in value.values() if isinstance(value, dict) else [value]:
            if not (isinstance(ends, list) and [type(end) for end in ends] == [int, int]):
                raise InputError(f"{key} = {value!r} must be {words}.")
    return key, value


def _is_plain(value: Any) -> bool:
    """False if TOML read some of it as a date or a time."""
    if isinstance(value, list | dict):
        return all(map(_is_plain, value.values() if isinstance(value, dict) else value))
    return isinstance(value, str | int | float)


def _files(pattern: str, folder: Path) -> list[Path]:
    """A missing file is left for its analysis to report, so that it does not stop the others."""
    path = Path(pattern).expanduser()
    if (folder / path).exists() or not re.search(r"[*?\[]", pattern):
        return [folder / path]
    found = sorted(glob.glob(str(path), root_dir=folder), key=natural)  # noqa: PTH207 (Path.glob refuses absolute ones)
    # Excel keeps a lock file, ~$name.xlsx, beside a workbook that is open.
    if files := [folder / each for each in found if not Path(each).name.startswith("~$")]:
        return files
    raise InputError(f"No file matches {pattern!r}. Paths start at the plan's folder.")


def _named(entry: Entry, section: str) -> Iterator[Entry]:
    """One entry for each of its files, each with its part of the analysis's name."""
    files = entry.get("file", [None])
    for file in files:
        own = entry if file is None else entry | {"file": file}
        if section == "defaults":
            yield own
            continue
        if "name" in entry:
            parts = [label(entry["name"]), *([_slug(file.stem)] if len(files) > 1 else [])]
        else:
            group = entry.get("group", entry.get("dif_by") or [])
            words = [*([file.stem] if file else []), *(group if isinstance(group, list) else [group])]
            parts = [_slug(word) for word in words]
        if not parts:
            raise InputError('It needs a name, such as name = "reading".')
        yield own | {"name": "-".join(parts)}


def _slug(text: object) -> str:
    return re.sub("\0+", "_", "".join(each if _in_word(each) else "\0" for each in label(text))).strip("-") or "_"


def _in_word(character: str) -> bool:
    """Unlike \\w, this counts the vowel signs and joiners that Hindi, Thai, Arabic and Persian words need."""
    return unicodedata.category(character)[0] in "LMN" or character in "_-\u200c\u200d"


def _check_name(name: str) -> None:
    """A name is a folder's, on any system. With no dot in it, it is never one of the batch's own files."""
    plain = name == name.strip() and all(map(_in_word, name.replace(" ", "")))
    if not (plain and re.match(r"\w", name)) or len(name.encode()) > _MAX_NAME:
        raise InputError(f"A name may hold letters, digits, spaces, _ and - only, in at most {_MAX_NAME} bytes.")
    if re.fullmatch(f"{_WINDOWS_DEVICES}|{OUTDATED}", fold(name)):
        raise InputError("That name is reserved. Give it another.")


def _analysis(name: str, defaults: Entry, entries: tuple[Entry, ...]) -> Analysis:
    own: Entry = {}
    for entry in entries:
        for key, value in entry.items():
            if key != "name" and own.setdefault(key, value) != value:
                raise InputError(
                    f"Its form, subject and grouping disagree about {key}. Set it in one of them, "
                    "or write this one as an [[analysis]]."
                )
    # A reference label belongs to its own grouping column.
    inherited = (
        defaults
        if own.get("group") in (None, defaults.get("group")) or "group" not in defaults
        else {key: value for key, value in defaults.items() if key != "reference"}
    )
    settings = {key: value for key, value in (inherited | own).items() if value is not None}
    if (settings.get("pooled") or "group" not in settings) and "reference" not in own:
        settings.pop("reference", None)
    for key in ("file", "group"):
        if key not in settings and not (key == "group" and "dif_by" in settings):
            raise InputError(f"It has no {key}. Give one there or under [defaults].")
    analysis = Analysis(name, {"seed": 1} | settings)
    analysis.check()
    return analysis


@contextmanager
def _within(place: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
