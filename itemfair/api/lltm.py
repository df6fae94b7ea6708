"""The linear logistic test model: what makes an item hard."""

from typing import Literal

import pandas as pd

from itemfair.api.fit import Fit
from itemfair.api.model import Model, read_testlets
from itemfair.data.item_groups import ItemSets
from itemfair.data.responses import Responses
from itemfair.errors import InputError
from itemfair.models.priors import Priors
from itemfair.models.settings import Guessing, Link, Ordinal, Settings, Skew, Slopes, default_link
from itemfair.results import explanation
from itemfair.selection.record import Selection


class LLTMFit(Fit):
    """A fitted `LLTM`."""

    def effects(self, *, ci_prob: float = 0.95) -> pd.DataFrame:
        """The intercept and each feature's effect on easiness. Columns: term, estimate, sd, lower, upper."""
        return self._marked(explanation.lltm_effects(self.posterior, ci_prob))

    def r2(self, *, ci_prob: float = 0.95) -> pd.DataFrame:
        """The share of the variance of easiness that the features explain. Columns: r2, sd, lower, upper."""
        return self._marked(explanation.lltm_r2(self.posterior, ci_prob))

    def predict(self, features: pd.DataFrame, *, ci_prob: float = 0.95) -> pd.DataFrame:
        """The easiness of items not yet written, a row of features each. Intervals include the item residual."""
        return self._marked(explanation.lltm_predict(self.posterior, features, ci_prob))


class LLTM(Model[LLTMFit]):
    """Regresses item easiness on item features, within the item response model.

    ``P(score >= k) = F(discrimination * ability + easiness_k)``, with ``easiness = features @ effects + residual`` and
    ability N(0, 1). A positive effect makes items easier.

    Fischer, G. H. (1973). The linear logistic test model as an instrument in educational research.

    Parameters
    ----------
    data : Responses
    formula : str
        In the item features, such as ``"mode + btype + situ"``.
    item_residual : bool
        Let each item depart from what its features predict. Without it, intervals are too narrow unless the features
        explain everything.
    slopes : {"equal", "free"}
    link, ordinal, guessing, skew, testlets, covariates, turn, selection, priors
        As in `DIFModel`. Testlets are modelled only if they are named.

    Examples
    --------
    >>> data = fair.datasets.verbal_aggression()
    >>> model = fair.LLTM(data, "mode + btype + situ")
    >>> model.fit(seed=1).effects()  # doctest: +SKIP
    """

    _fit_type = LLTMFit

    def __init__(
        self,
        data: Responses,
        formula: str,
        *,
        item_residual: bool = True,
        slopes: Slopes = "equal",
        link: Link | None = None,
        ordinal: Ordinal = "graded",
        guessing: Guessing = "auto",
        skew: Skew = "auto",
        testlets: ItemSets | Literal[False] = False,
        covariates: str | None = None,
        turn: bool = True,
        selection: Selection | None = None,
        priors: Priors | None = None,
    ) -> None:
        if not isinstance(formula, str):
            raise InputError(f"The formula must be text, such as 'mode + btype', not {formula!r}.")
        settings = Settings(
            features=formula,
            item_residual=item_residual,
            slopes=slopes,
            link=link or default_link(ordinal),
            ordinal=ordinal,
            guessing=guessing,
            skew=skew,
            testlets=read_testlets(testlets, data),
            covariates=covariates,
            priors=priors or Priors(),
        )
        super().__init__(data, {"group": None, "formulas": (covariates,)}, settings, turn, selection)
