"""`itemfair items`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from itemfair.cli.inputs import InputOptions
from itemfair.cli.item_lists import item_lists
from itemfair.cli.outputs import DONE, command_line
from itemfair.cli.reader_words import WordOptions
from itemfair.writing import check_folder, replacing, write_table

_Several = Annotated[list[str] | None, Parameter(consume_multiple=True, negative=())]
# None of these is a name that `itemfair dif` writes, so the two can share a folder.
_FILES = ("item_analysis.html", "item_statistics.csv", "options.csv", "reliability.csv")


def items(
    file: Path,
    /,
    *,
    group: _Several = None,
    reference: _Several = None,
    scales: _Several = None,
    turn: Annotated[bool, Parameter(negative="--no-turn", show_default=False)] = True,
    out: Path = Path("results"),
    reading: InputOptions = InputOptions(),
    words: WordOptions = WordOptions(),
) -> int:
    """Look at the items before any model: means, correlations, omissions, reliability and, with a key, the options.

    Parameters
    ----------
    file
        The scores, or the raw answers if --key is given.
    group
        The column that holds the groups. Several columns are crossed.
    reference
        The group that the others are compared with. By default the largest.
    scales
        The items of each scale, such as 'A=A*' B=Q1:Q8, or the name of a column of --features.
    turn
        Turn the items that run against most others, as --reverse would. --no-turn leaves them as they were scored.
    out
        The folder for item_analysis.html, item_statistics.csv, options.csv and reliability.csv.
    """
    from itemfair.api.item_analysis import item_analysis

    declared = item_lists(scales, "--scales")
    check_folder(out, _FILES, reading.files(file))
    analysis = item_analysis(
        reading.read(file), group=group, reference=reference, scales=declared, turn=turn, **words.arguments()
    )
    print(analysis, flush=True)
    page, *tables = _FILES
    with replacing(out, _FILES) as draft:
        analysis.report(draft / page, command=command_line())
        for name, table in zip(tables, (analysis.items, analysis.options, analysis.reliability), strict=True):
            if len(table):
                write_table(table, draft / name)
    print(f"\nWrote {out / page}, with the tables beside it.")
    return DONE
