"""`itemfair dif`."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from itemfair.cli.inputs import InputOptions, split_commas
from itemfair.cli.item_lists import item_lists
from itemfair.cli.options import ModelOptions, SamplingOptions
from itemfair.cli.outputs import DONE, NOT_CONVERGED, command_line
from itemfair.cli.reader_words import WordOptions
from itemfair.errors import InputError
from itemfair.writing import check_folder

_Several = Parameter(consume_multiple=True, negative=())
_Model = Parameter(group="The model", negative=())


def dif(
    file: Path,
    /,
    *,
    group: Annotated[list[str] | None, _Several] = None,
    reference: Annotated[list[str] | None, _Several] = None,
    out: Path = Path("results"),
    anchor: Annotated[list[str] | None, _Several] = None,
    ci_prob: float = 0.95,
    fdr: float | None = None,
    cut: float | None = None,
    keep_ids: Annotated[bool, Parameter(negative=())] = False,
    reading: InputOptions = InputOptions(),
    pooled: Annotated[bool, _Model] = False,
    dif_by: Annotated[str | None, _Model] = None,
    nonuniform: Annotated[bool | None, Parameter(group="The model", negative="--uniform", show_default=False)] = None,
    random_responders: Annotated[float | Literal["auto", "none"], _Model] = "auto",
    equal_variance: Annotated[bool, _Model] = False,
    slopes: Annotated[Literal["free", "equal"], _Model] = "free",
    scales: Annotated[list[str] | None, _Several, _Model] = None,
    model: ModelOptions = ModelOptions(),
    words: WordOptions = WordOptions(),
    sampling: SamplingOptions = SamplingOptions(),
) -> int:
    """Find the items that are unfair to a group, and how much the groups really differ.

    Parameters
    ----------
    file
        The scores: CSV, TSV, Excel, SPSS, Stata or Parquet.
    group
        The column that holds the groups. Several columns are crossed.
    reference
        The group that the others are compared with. For crossed groups, a label for each column.
    out
        The folder for report.html, dif.csv, impact.csv, items.csv, counts.csv, forest.png and fit.nc.
    anchor
        What counts as fair: robust (most items; the default), mean (the average item), or the names of items.
    ci_prob
        An item is flagged if its interval of this probability excludes zero.
    fdr
        Keep only the flags that also hold at this false discovery rate, such as 0.05.
    cut
        A cut score on the total, at which the report gives the gap between groups.
    keep_ids
        Save people's ids in fit.nc. By default they are numbered in the file's order.
    pooled
        Compare every group with the pool of them all, with no reference group.
    dif_by
        A formula in the person columns, such as 'age + learner'. Each term is tested for DIF, with or without --group.
    nonuniform
        Compare whole curves, which is the default, or shifts only. A model of shifts cannot clear an item.
    random_responders
        The chance that an answer given at random is right; auto, to allow for it if the data show it; or none.
    equal_variance
        Assume that ability is equally spread in all groups.
    slopes
        Equal slopes give the Rasch model.
    scales
        The items of each scale, such as 'A=A*' B=Q1:Q8, or the name of a column of --features.
    """
    from itemfair.api.dif_model import DIFModel
    from itemfair.api.result_folder import FILES, Reading, write_dif_results
    from itemfair.data.small_groups import without_small_groups
    from itemfair.results.whole_test import check_cut

    wanted = Reading(ci_prob=ci_prob, fdr=fdr, cut=cut, **words.arguments())
    if scales and cut is not None:
        raise InputError("--cut is a score on one scale's total. Leave out --scales, and name that scale's --items.")
    if not (group or dif_by):
        raise InputError("Name the column that holds the groups with --group, or covariates to test with --dif-by.")
    check_folder(out, FILES, reading.files(file))
    declared = DIFModel(
        without_small_groups(reading.read(file, ids=keep_ids), group, reference),
        group=group,
        reference=reference,
        pooled=pooled,
        dif_by=dif_by,
        dif="auto" if nonuniform is None else "nonuniform" if nonuniform else "uniform",
        random_responders=False if random_responders == "none" else random_responders,
        equal_variance=equal_variance,
        slopes=slopes,
        scales=item_lists(scales, "--scales"),
        **model.arguments(),
    )
    if not scales:
        check_cut(cut, declared.spec)
    print(wanted.describe(declared.grouped), end="\n\n", flush=True)
    chosen = "robust" if not anchor else anchor[0] if anchor in (["robust"], ["mean"]) else split_commas(anchor)
    fit = declared.fit(anchor=chosen, **sampling.arguments())
    print(fit.summary(**vars(wanted), data=False), flush=True)
    write_dif_results(fit, out, wanted, command=command_line(), cores=sampling.cores)
    print(f"\nWrote {out / 'report.html'}, with the tables, the forest plot and the fit beside it.")
    return DONE if fit.convergence().ok else NOT_CONVERGED
