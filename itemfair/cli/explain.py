"""`itemfair explain`."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from itemfair.cli.inputs import InputOptions
from itemfair.cli.options import ModelOptions, SamplingOptions
from itemfair.cli.outputs import DONE, NOT_CONVERGED, command_line
from itemfair.cli.reader_words import WordOptions
from itemfair.errors import InputError
from itemfair.writing import check_folder, replacing, write_table

FILES = ("effects.csv", "items.csv", "fit.nc", "report.html")


def explain(
    file: Path,
    /,
    *,
    formula: str,
    out: Path = Path("explanation"),
    keep_ids: Annotated[bool, Parameter(negative=())] = False,
    reading: InputOptions = InputOptions(),
    item_residual: Annotated[bool, Parameter(group="The model")] = True,
    slopes: Annotated[Literal["equal", "free"], Parameter(group="The model")] = "equal",
    model: ModelOptions = ModelOptions(),
    words: WordOptions = WordOptions(),
    sampling: SamplingOptions = SamplingOptions(),
) -> int:
    """Find what makes items hard, by regressing their easiness on their features (the LLTM).

    Parameters
    ----------
    file
        The scores: CSV, TSV, Excel, SPSS, Stata or Parquet.
    formula
        The item features, such as 'mode + btype * situ': columns of the --features table, or of a long file.
    out
        The folder for report.html, effects.csv, items.csv and fit.nc.
    keep_ids
        Save people's ids in fit.nc. By default they are numbered in the file's order.
    item_residual
        Let each item depart from what its features predict. Without it, intervals are usually too narrow.
    slopes
        Free slopes give each item its own discrimination.
    """
    from itemfair.api.lltm import LLTM
    from itemfair.api.result_folder import Reading
    from itemfair.data.small_groups import without_small_groups

    check_folder(out, FILES, reading.files(file))
    wanted, data = Reading(**words.arguments()), without_small_groups(reading.read(file, ids=keep_ids), None)
    if data.features.columns.empty:
        raise InputError("The items have no features. Give --features a table with a column item and a row per item.")
    declared = LLTM(data, formula, item_residual=item_residual, slopes=slopes, **model.arguments())
    print(wanted.describe(declared.spec.grouped), end="\n\n", flush=True)
    fit = declared.fit(**sampling.arguments())
    print(fit.summary(**vars(wanted), data=False), flush=True)
    with replacing(out, FILES) as draft:
        effects, items, saved, report = (draft / name for name in FILES)
        write_table(fit.effects(), effects)
        write_table(wanted.view(fit).items.assign(converged=fit.convergence().ok), items)
        fit.save(saved)
        fit.report(report, **vars(wanted), command=command_line())
    print(f"\nWrote {out / 'report.html'}, with the tables and the fit beside it.")
    return DONE if fit.convergence().ok else NOT_CONVERGED
