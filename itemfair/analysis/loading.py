"""Opening a saved fit."""

from itemfair.analysis.dif_fit import DIFFit
from itemfair.analysis.fit import PathLike
from itemfair.analysis.lltm import LLTMFit
from itemfair.analysis.storage import read


def load(path: PathLike) -> DIFFit | LLTMFit:
    """Read a fit that ``fit.save`` wrote. The file is read whole and closed, and no code in it is run."""
    spec, idata = read(path)
    return LLTMFit(spec, idata) if spec.settings.features else DIFFit(spec, idata)
