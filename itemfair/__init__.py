"""Item fairness: differential item functioning, impact, item explanation and audits of AI scorers."""

import lazy_loader

from itemfair.backend.home import allow_for_read_only_home as _allow_for_read_only_home

__version__ = "0.3.0"

_allow_for_read_only_home()

# The names in __init__.pyi load on first use, so that `import itemfair` and `--help` do not pay for pandas or PyMC.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
