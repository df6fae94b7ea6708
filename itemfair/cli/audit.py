"""The command that audits an AI scorer."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from itemfair.cli.inputs import InputOptions
from itemfair.cli.outputs import command_line
from itemfair.errors import InputError
from itemfair.writing import check_folder, replacing, write_table

if TYPE_CHECKING:
    from itemfair.data.responses import Responses

_Several = Parameter(consume_multiple=True, negative=())
_TABLES = ("items", "overall", "dif_human", "dif_ai", "ai_effect", "agreement")
FILES = ("report.html", *(f"{name}.csv" for name in _TABLES))


def audit(
    file: Path,
    ai_file: Path | None = None,
    /,
    *,
    group: Annotated[list[str], _Several],
    reference: Annotated[list[str] | None, _Several] = None,
    human_score: str | None = None,
    ai_score: str | None = None,
    ai_items: Annotated[list[str] | None, _Several] = None,
    design: Literal["paired", "partial", "independent"] | None = None,
    ordinal: Literal["graded", "gpcm"] = "graded",
    adjust: str = "BH",
    alpha: float = 0.05,
    out: Path = Path("audit"),
    reading: InputOptions = InputOptions(),
) -> None:
    """Test whether an AI scorer is biased against a group, compared with human scores.

    Give two files, the human scores first, or one long file with --human-score and --ai-score.

    Parameters
    ----------
    file
        The human scores, or a long file with both scores.
    ai_file
        The AI scores, laid out like the human scores.
    group
        The column that holds the groups. Several columns are crossed.
    reference
        The group with which the others are compared. For crossed groups, a label for each column.
    human_score
        In a long file, the column of human scores.
    ai_score
        In a long file, the column of AI scores.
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
    from itemfair.audit.auditing import audit_matched
    from itemfair.audit.pairing import match

    check_folder(out, FILES, reading.files(file, ai_file))
    human, ai = _read(file, ai_file, human_score, ai_score, ai_items, reading)
    data = match(human, ai, group, reference, design)
    print(*data.read, "", sep="\n", flush=True)
    result = audit_matched(data, ordinal=ordinal, adjust=adjust, alpha=alpha)
    print(*result.findings(), sep="\n")
    with replacing(out, FILES) as draft:
        result.report(draft / "report.html", command=command_line())
        for name in _TABLES:
            write_table(getattr(result, name), draft / f"{name}.csv")
    print(f"\nWrote {out / 'report.html'} and {len(_TABLES)} tables beside it.")


def _read(
    file: Path,
    ai_file: Path | None,
    human_score: str | None,
    ai_score: str | None,
    ai_items: list[str] | None,
    options: InputOptions,
) -> tuple["Responses", "Responses"]:
    if ai_file is None:
        if None in (options.person, options.item, human_score, ai_score):
            raise InputError(
                "Give two files, the human scores and the AI scores, or one long file with --person, --item, "
                "--human-score and --ai-score."
            )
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


def _scores(path: Path, options: InputOptions, column: str | None, other: str | None, scorer: str) -> "Responses":
    try:
        data = replace(options, response=column or options.response).read(path)
    except InputError as error:
        raise InputError(f"Reading the {scorer} scores: {error}") from None
    # The other scorer's column is no loss.
    kept = [each for each in data.exclusions if [name.casefold() for name in each.names] != [(other or "").casefold()]]
    return replace(data, exclusions=tuple(kept))
