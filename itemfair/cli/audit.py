"""The command that audits an AI scorer."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from itemfair.cli.inputs import InputOptions, split_commas
from itemfair.cli.outputs import command_line
from itemfair.errors import InputError
from itemfair.writing import check_folder, replacing, write_table

if TYPE_CHECKING:
    from itemfair.data.responses import Responses

_Several = Parameter(consume_multiple=True, negative=())
# What only a table of whole answers can be scored by.
_FOR_ANSWERS = ("key", "wrong", "reverse", "skip_unreached")
_FOR_RATINGS = ("person", "item", "items", "missing", "scores", "score_range", "sheet", "encoding")
_SURVEY = ("weights", "cluster", "strata", "replicates")


def audit(
    file: Path,
    ai_file: Path | None = None,
    /,
    *,
    group: Annotated[list[str], _Several],
    reference: Annotated[list[str] | None, _Several] = None,
    separately: Annotated[bool, Parameter(negative=())] = False,
    human_score: str | None = None,
    ai_score: Annotated[list[str] | None, _Several] = None,
    second_score: str | None = None,
    control: Annotated[list[str] | None, _Several] = None,
    separate_raters: Annotated[bool, Parameter(negative=())] = False,
    ai_items: Annotated[list[str] | None, _Several] = None,
    design: Literal["paired", "partial", "independent"] | None = None,
    ordinal: Literal["graded", "gpcm"] = "graded",
    adjust: str = "BH",
    alpha: float = 0.05,
    out: Path = Path("audit"),
    reading: InputOptions = InputOptions(),
) -> None:
    """Test whether an AI scorer is biased against a group, compared with human scores.

    Give one file with a row per answer, with --human-score and --ai-score, or two files, the human scores first.

    Parameters
    ----------
    file
        A file with a row per answer and every scorer's score, or the human scores alone.
    ai_file
        The AI scores, laid out like the human scores.
    group
        The column that holds the groups. Several columns are crossed, unless --separately.
    reference
        The group with which the others are compared. For several columns, a label for each.
    separately
        Audit by each group column on its own.
    human_score
        The column of human scores.
    ai_score
        The column of AI scores. Several scorers are compared.
    second_score
        The column of a second human's scores, empty where there is none.
    control
        Columns such as the prompt. Groups are compared only within them.
    separate_raters
        No rater scored two items of one person, so the raters' errors are independent.
    ai_items
        The items that the AI scored, if not all. --key then applies to the human scores only.
    design
        Worked out from the ids by default. paired insists that all ids match; independent ignores them.
    ordinal
        The model of items with three or more categories.
    adjust
        The adjustment for many tests: BH, BY, holm, hochberg, hommel, bonferroni or none.
    alpha
        Adjusted p-values below this are flagged.
    out
        The folder for report.html and the tables.
    """
    from itemfair.audit import ScoringAudits, audit_scoring
    from itemfair.audit.result import TABLES
    from itemfair.data.ratings import Ratings

    files = ["report.html", *(f"{name}.csv" for name in (*TABLES, "comparison"))]
    check_folder(out, files, reading.files(file, ai_file))
    scorers, options = split_commas(ai_score), reading.arguments()
    if ai_file is None and not (human_score and scorers):
        raise InputError(
            "Give two files, the human scores and the AI scores, or one file with a row per answer, with "
            "--human-score and --ai-score."
        )
    if ai_file or ai_items or design == "independent" or any(options[name] for name in _FOR_ANSWERS):
        if second_score or control or len(scorers) > 1:
            raise InputError(
                "--second-score, --control and several scorers need one file with a row per answer, already scored: "
                "without --key, --wrong, --reverse, --skip-unreached, --ai-items or --design independent."
            )
        data: tuple = _read(file, ai_file, human_score, next(iter(scorers), None), ai_items, reading)
    else:
        roles: dict = {"human": human_score, "ai": scorers, "second": second_score, "controls": split_commas(control)}
        data = (Ratings.from_file(file, **roles, **{name: options[name] for name in (*_FOR_RATINGS, *_SURVEY)}),)
    result = audit_scoring(
        *data,
        group=group,
        reference=reference,
        separately=separately,
        separate_raters=separate_raters,
        design=design,
        ordinal=ordinal,
        adjust=adjust,
        alpha=alpha,
    )
    print(result)
    tables = {name: getattr(result, name) for name in (*TABLES, *["comparison"] * isinstance(result, ScoringAudits))}
    tables = {name: table for name, table in tables.items() if len(table)}
    with replacing(out, files) as draft:
        result.report(draft / "report.html", command=command_line())
        for name, table in tables.items():
            write_table(table, draft / f"{name}.csv")
    print(f"\nWrote {out / 'report.html'} and {len(tables)} tables beside it.")


def _read(
    file: Path,
    ai_file: Path | None,
    human_score: str | None,
    ai_score: str | None,
    ai_items: list[str] | None,
    options: InputOptions,
) -> tuple[Responses, Responses]:
    if ai_file is None:
        if "blank" in map(str.casefold, options.arguments()["wrong"]):
            raise InputError(
                "--wrong blank would give the lowest score to every answer that only one scorer saw. Fill in the "
                "omitted answers in the file instead."
            )
    elif ai_file.resolve() == file.resolve() and human_score == ai_score:
        raise InputError(f"{file} is given for both scorers. Name the file of AI scores second.")
    if human_score is not None and human_score.casefold() == (ai_score or "").casefold() and ai_file is None:
        raise InputError(f"--human-score and --ai-score are both {human_score!r}. Name two columns.")
    own = options if ai_items is None else replace(options, items=ai_items, key=None)
    return _scores(file, options, human_score, ai_score, "human"), _scores(
        ai_file or file, own, ai_score, human_score, "AI"
    )


def _scores(path: Path, options: InputOptions, column: str | None, other: str | None, scorer: str) -> Responses:
    try:
        data = replace(options, response=column or options.response).read(path)
    except InputError as error:
        raise InputError(f"Reading the {scorer} scores: {error}") from None
    # The other scorer's column is no loss.
    kept = [each for each in data.exclusions if [name.casefold() for name in each.names] != [(other or "").casefold()]]
    return replace(data, exclusions=tuple(kept))
