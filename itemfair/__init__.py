"""Item fairness: differential item functioning, impact, item explanation and audits of AI scorers."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Names load on first use, so that `import itemfair` and `--help` do not pay for pandas or PyMC.
_HOMES = {
    "ConvergenceWarning": "errors",
    "DIFModel": "analysis.dif_model",
    "InputError": "errors",
    "LLTM": "analysis.lltm",
    "Priors": "models.priors",
    "Responses": "data.responses",
    "audit_scoring": "audit",
    "batch": "programme.batch",
    "calibrate": "audit",
    "compare": "analysis.comparison",
    "cross_check": "analysis.comparison",
    "executor": "programme.executors",
    "load": "analysis.loading",
    "logistic_dif": "diagnostics.classical",
    "mantel_haenszel": "diagnostics.classical",
    "power": "programme.power",
    "read_responses": "data.files",
    "simulate_dif": "data.simulate",
    "standardised_p_dif": "diagnostics.classical",
}
_MODULES = {"aidif": "aidif", "datasets": "data.datasets"}

__all__ = [*_HOMES, *_MODULES]


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"itemfair.{_MODULES[name]}")
    if name in _HOMES:
        return getattr(import_module(f"itemfair.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'itemfair' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
