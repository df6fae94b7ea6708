"""The fits of several scales, read as one."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import wraps
from typing import TYPE_CHECKING, Any

import pandas as pd
import xarray as xr

from itemfair.api import storage
from itemfair.api.dif_fit import DIFFit
from itemfair.api.fit import PathLike
from itemfair.checks import check_probability
from itemfair.data.item_groups import stacked
from itemfair.data.names import choose, find
from itemfair.diagnostics.convergence import Convergence
from itemfair.errors import InputError
from itemfair.findings import Finding
from itemfair.report import scales_page
from itemfair.report.gathering import gather
from itemfair.report.view import View
from itemfair.results.anchors import Anchor
from itemfair.results.item_sets import item_sets
from itemfair.results.scale_correlations import correlation_table, with_intervals

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_TABLES = [
    name
    for name, method in inspect.getmembers(DIFFit, inspect.isfunction)
    if method.__annotations__.get("return") is pd.DataFrame and not name.startswith("_")
]
_ONLY_SOME_HAVE: dict[str, Callable[[Any], object]] = {
    "testlets": lambda spec: spec.testlets,
    "bundle_dif": item_sets,
    "threshold_dif": lambda spec: spec.data.n_categories.max() > 2,
}


class ScalesFit:
    """A fit of a `DIFModel` with `scales`.

    Every method of `DIFFit` that gives a table, such as `dif`, `impact` and `effect_sizes`, gives all scales' rows,
    with a column `scale`. `fdr` applies within each scale. ``fit["name"]`` is one scale's ordinary `DIFFit`, which has
    the rest: `idata`, `whole_test`, `loo` and so on.

    Examples
    --------
    >>> data = fair.datasets.verbal_aggression()
    >>> fit = fair.DIFModel(data, group="gender", reference="F", scales="mode").fit()
    >>> fit.impact(), fit.correlations(), fit["do"].whole_test()
    """

    def __init__(self, fits: Mapping[str, DIFFit], correlations: pd.DataFrame | None = None) -> None:
        self.fits = dict(fits)
        posteriors = {name: fit.posterior for name, fit in fits.items()}
        # A saved fit may have no ids to match its scales' people by, so this is kept and not worked out again.
        self._correlations = correlation_table(posteriors) if correlations is None else correlations

    def correlations(self, *, ci_prob: float = 0.95) -> pd.DataFrame:
        """The correlation of each two scales' traits within groups, free of measurement error.

        Columns: scale, other, people, correlation, lower, upper, note. The interval takes item parameters as known.
        """
        check_probability("ci_prob", ci_prob, 0.95)
        return with_intervals(self._correlations, ci_prob).assign(converged=self.convergence().ok)

    def convergence(self) -> Convergence:
        """One verdict, which is `ok` only if every scale's is."""
        verdicts = {name: fit.convergence() for name, fit in self.fits.items()}
        checks = stacked({name: each.checks for name, each in verdicts.items()})
        checks["problem"] = checks["problem"].where(checks["ok"], "Scale " + checks["scale"] + ": " + checks["problem"])
        # Of each check, the scale that comes off worst.
        slack = checks["value"].where(checks["check"].str.match("ess|bfmi"), -checks["value"])
        worst = checks.assign(slack=slack).sort_values(["ok", "slack"]).drop(columns="slack")
        parameters = pd.concat({name: each.parameters for name, each in verdicts.items()}, names=["scale"])
        return Convergence(worst[~worst["ok"] | ~worst.duplicated("check")].sort_index(), parameters)

    def findings(self, **options: Any) -> list[Finding]:
        """Each scale's findings, as `Fit.findings` gives them, with its name as the figure `scale`."""
        return [each.but(scale=name) for name, view in self.views(**options).items() for each in gather(view)]

    def summary(self, *, data: bool = True, **options: Any) -> str:
        """The findings of every scale in words, and the scales' correlations."""
        return scales_page.summary(self.views(**options), self._shown_correlations(options), data=data)

    def report(self, path: PathLike, *, title: str | None = None, command: str | None = None, **options: Any) -> None:
        """Write one HTML page for all scales, with the options of `Fit.report` but for `cut` and `explanation`."""
        scales_page.write_report(self.views(**options), self._shown_correlations(options), path, title, command)

    def plot_forest(self, **options: Any) -> "Figure":
        """The scales' forest plots, one above another."""
        return scales_page.overviews(self.views(**options))

    def save(self, path: PathLike, **options: Any) -> None:
        """Write one netCDF file, which `itemfair.load` reads. It has a group for each scale."""
        parts = enumerate(self.fits.values())
        tree = xr.DataTree.from_dict(
            {f"scale_{k}": storage.as_tree(fit.spec, fit.idata, **options) for k, fit in parts}
        )
        tree["correlations"] = self._correlations.to_xarray()
        tree["scales"] = xr.Dataset({"scale": ("position", list(self.fits))})
        storage.write_tree(tree, path)

    @classmethod
    def _from_tree(cls, tree: xr.DataTree) -> ScalesFit:
        names = map(str, tree["scales"]["scale"].to_numpy())
        fits = {name: DIFFit(*storage.from_tree(tree.children[f"scale_{k}"].copy())) for k, name in enumerate(names)}
        table = tree["correlations"].to_dataset().to_dataframe().reset_index(drop=True)
        return cls(fits, table.astype({"scale": str, "other": str}))

    def views(self, **options: Any) -> dict[str, View]:
        for name in ("cut", "explanation"):
            if options.pop(name, None) is not None:
                raise InputError(
                    f"{name} belongs to one scale, so it cannot be used with scales. Use that scale alone."
                )
        return {name: fit._view(**self._options_of(name, options)) for name, fit in self.fits.items()}

    def _shown_correlations(self, options: Mapping[str, Any]) -> pd.DataFrame:
        return self.correlations(ci_prob=options.get("ci_prob", 0.95))

    def _options_of(self, scale: str, options: dict[str, Any]) -> dict[str, Any]:
        if options.get("anchor") is None:
            return options
        items = {name: fit.spec.grouped.all_items for name, fit in self.fits.items()}
        every = [item for own in items.values() for item in own]
        return options | {"anchor": anchor_of(options["anchor"], scale, items[scale], every)}

    def __getattr__(self, name: str) -> Callable[..., pd.DataFrame]:
        if name not in _TABLES:
            raise one_scale_only("fit", name, vars(self).get("fits", {}))

        @wraps(getattr(DIFFit, name))
        def table(**options: Any) -> pd.DataFrame:
            having = _ONLY_SOME_HAVE.get(name, bool)
            parts = [(scale, fit) for scale, fit in self.fits.items() if having(fit.spec)] or self.fits.items()
            return stacked({scale: getattr(fit, name)(**self._options_of(scale, options)) for scale, fit in parts})

        return table

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *_TABLES]

    def __getitem__(self, scale: str) -> DIFFit:
        return self.fits[find(scale, self.fits, "scale")]

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        return scales_page.notebook_html(self.views(), self.correlations())


def anchor_of(anchor: Anchor, scale: str, own: Sequence[str], every: Sequence[str]) -> Anchor:
    """One scale's part of an anchor."""
    if isinstance(anchor, str) and anchor in ("robust", "mean"):
        return anchor
    if not (items := [item for item in choose(anchor, every, "item") if item in own]):
        raise InputError(f"anchor names no item of scale {scale!r}. Each scale has its own anchor: name some of each.")
    return items


def one_scale_only(kind: str, name: str, scales: Iterable[str]) -> AttributeError:
    example = next(iter(scales), "name")
    return AttributeError(f"A {kind} with scales has no {name!r}. Take one scale, as in {kind}[{example!r}].")
