"""Rebuild what is generated: python -m docs.build [reference | notebooks]."""

import inspect
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from docstring_parser import DocstringStyle, parse
from nbclient import NotebookClient

import itemfair as fair
from itemfair.api.dif_fit import DIFFit
from itemfair.api.displays import Explanation, WholeTest
from itemfair.api.fit import Fit
from itemfair.api.item_analysis import ItemAnalysis
from itemfair.api.lltm import LLTMFit
from itemfair.api.model_checks import PredictiveCheck
from itemfair.api.scales_fit import ScalesFit
from itemfair.audit.result import ScoringAudit, ScoringAudits
from itemfair.diagnostics.convergence import Convergence
from itemfair.programme.batch.review import Batch
from itemfair.programme.power.sample_size import Power
from itemfair.selection.record import Selection

DOCS = Path(__file__).parent
RESULTS = (
    ItemAnalysis,
    Fit,
    DIFFit,
    LLTMFit,
    ScalesFit,
    Selection,
    Convergence,
    WholeTest,
    Explanation,
    PredictiveCheck,
    ScoringAudit,
    ScoringAudits,
    Batch,
    Power,
)


def reference() -> str:
    public = {name: getattr(fair, name) for name in sorted(fair.__all__, key=str.casefold)}
    sections = {
        "itemfair": {name: each for name, each in public.items() if not inspect.ismodule(each)}
        | {"datasets.verbal_aggression": fair.datasets.verbal_aggression},
        "Results": {each.__name__: each for each in RESULTS},
        "itemfair.aidif": {name: getattr(fair.aidif, name) for name in fair.aidif.__all__},
    }
    parts = ["# API reference", "Built from the docstrings by `make docs`."]
    for title, entries in sections.items():
        parts.append(f"## {title}")
        for name, each in entries.items():
            # Users receive results, and never construct them.
            parts += [f"### {name}", *_entry(name, each, signed=title != "Results")]
            if inspect.isclass(each):
                parts += _members(name, each)
    return "\n\n".join(parts) + "\n"


def _members(name: str, kind: type) -> Iterator[str]:
    own = [
        each for each in kind.__mro__ if each.__module__.startswith("itemfair") and (each is kind or each is not Fit)
    ]
    for member in dict.fromkeys(member for each in own for member in vars(each) if not member.startswith("_")):
        value = getattr(kind, member, None)
        if (inspect.isroutine(value) or isinstance(value, property)) and value.__doc__:
            yield f"#### {name}.{member}"
            yield from _entry(member, value, signed=callable(value))


def _entry(name: str, value: object, *, signed: bool) -> Iterator[str]:
    if signed and not (inspect.isclass(value) and issubclass(value, Exception)):
        parameters = [each.replace(annotation=each.empty) for each in inspect.signature(value).parameters.values()]
        yield f"`{name}{inspect.Signature([each for each in parameters if each.name != 'self'])}`"
    text = parse(inspect.getdoc(value) or "", DocstringStyle.NUMPYDOC)
    yield from map(_markdown, filter(None, [text.short_description, text.long_description]))
    if described := [each for each in text.params if each.description]:
        yield "\n".join(f"- `{each.arg_name}`: {' '.join(_markdown(each.description).split())}" for each in described)
    for each in text.meta:
        if each not in text.params and each not in text.examples and each.description:
            yield f"{each.args[0].capitalize()}: {_markdown(each.description)}"
    if example := (inspect.getdoc(value) or "").partition("Examples\n--------\n")[2]:
        yield f"```pycon\n{example.replace('  # doctest: +SKIP', '')}\n```"


def _markdown(text: str) -> str:
    return re.sub(r"(?<!`)<NA>", "`<NA>`", text.replace("``", "`"))


def run_notebooks() -> None:
    for path in sorted(DOCS.parent.glob("examples/*.ipynb")):
        notebook = nbformat.read(path, as_version=4)
        with TemporaryDirectory() as folder:
            NotebookClient(notebook, record_timing=False, resources={"metadata": {"path": folder}}).execute()
        nbformat.write(notebook, path)


if __name__ == "__main__":
    wanted = sys.argv[1:] or ["reference", "notebooks"]
    if "reference" in wanted:
        (DOCS / "reference.md").write_text(reference(), encoding="utf-8")
    if "notebooks" in wanted:
        run_notebooks()
