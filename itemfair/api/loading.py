"""Opening a saved fit."""

from itemfair.api.dif_fit import DIFFit
from itemfair.api.fit import PathLike
from itemfair.api.lltm import LLTMFit
from itemfair.api.scales_fit import ScalesFit
from itemfair.api.storage import from_tree, read_tree


def load(path: PathLike) -> DIFFit | LLTMFit | ScalesFit:
    """Read a fit that ``fit.save`` wrote. The file is read whole and closed, and no code in it is run.

    Examples
    --------
    >>> fair.load("results/fit.nc").report("report.html", fdr=0.05)  # doctest: +SKIP
    """
    tree = read_tree(path)
    if "scales" in tree.children:
        return ScalesFit._from_tree(tree)
    spec, idata = from_tree(tree)
    return LLTMFit(spec, idata) if spec.settings.features else DIFFit(spec, idata)
