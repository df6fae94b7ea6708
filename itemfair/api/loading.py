"""Opening a saved fit."""

from itemfair.api.dif_fit import DIFFit
from itemfair.api.fit import PathLike
from itemfair.api.lltm import LLTMFit
from itemfair.api.storage import read


def load(path: PathLike) -> DIFFit | LLTMFit:
    """Read a fit that ``fit.save`` wrote. The file is read whole and closed, and no code in it is run."""
    spec, idata = read(path)
    return LLTMFit(spec, idata) if spec.settings.features else DIFFit(spec, idata)
