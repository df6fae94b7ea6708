"""The model of differential item functioning and impact."""

from collections.abc import Sequence
from typing import Any, Literal

from itemfair.api.dif_fit import DIFFit
from itemfair.api.model import Model, read_testlets
from itemfair.api.scales_model import SplitsIntoScales
from itemfair.checks import check_choice
from itemfair.data.item_groups import ItemSets
from itemfair.data.responses import Responses
from itemfair.errors import InputError
from itemfair.models.priors import Priors
from itemfair.models.settings import (
    DIFKind,
    Guessing,
    Link,
    Ordinal,
    RandomResponders,
    Settings,
    Skew,
    Slopes,
    default_link,
)
from itemfair.selection.record import Selection


class DIFModel(SplitsIntoScales, Model[DIFFit]):
    """Separates unfair items (DIF) from a real difference between groups (impact).

    ``P(score >= k) = F(discrimination * ability + easiness_k - dif)``. Ability has mean 0 and SD 1 in the reference
    group, and mean `impact` and SD `ability_sd` in each focal group. Positive `dif` means harder for the focal group
    at equal ability. The shifts are sampled summing to zero, and then measured against an anchor of fair items.

    Parameters
    ----------
    data : Responses
    group : str or list of str
        The covariate that holds the groups. Several are crossed.
    reference : label
        The group that the others are compared with.
    pooled : bool
        Compare every group with the pool of them all, as international studies do. There is then no reference.
    dif_by : str, optional
        A formula in the person covariates, such as ``"age + learner"``. Each term is tested for DIF, adjusted for the
        others, for the groups and for its own effect on ability. It works with or without `group`.
    link : {"probit", "logit"}, optional
        Probit by default, and logit with ``ordinal="gpcm"``.
    dif : {"auto", "nonuniform", "uniform", None}
        "nonuniform" lets each item's whole curve differ: its shift, its slope and its thresholds. "uniform" has shifts
        only, and so can flag an item but cannot clear one. None fits impact only. "auto" is "nonuniform", unless
        `equal_variance` or equal slopes rule that out, or the items show no common trait.
    equal_variance : bool
        Fix each focal group's ability SD at 1. If it is not 1, fair items get flagged.
    slopes : {"free", "equal"}
        Equal slopes give the Rasch model, to which "auto" adds nothing.
    ordinal : {"graded", "gpcm"}
        The family for items with more than two categories: graded response or generalised partial credit.
    guessing : "auto", bool, float or mapping of items to floats
        A floor under the chance of a right answer to a binary item. "auto" looks for floors, except in a questionnaire,
        and fixes them if they are clear and matter. Numbers are fixed floors, True samples each item's, and False has
        none.
    skew : "auto", False, float or mapping of groups to floats
        The skewness of ability, from -0.9 to 0.9. "auto" looks for it likewise, and False keeps ability normal.
    random_responders : "auto", False or float
        Allow for a share of each group who answer at random. A number is the chance that such an answer is right.
    testlets : "auto", False, mapping of name to items, or the name of an item feature
        Items that share a passage, such as ``{"P1": "R432*", "P2": "R456*"}``. Each set gets a factor of its own.
        "auto" looks for such sets, and models them if they could move a verdict.
    covariates : str, optional
        A formula in the person covariates, for a latent regression. Impact is then adjusted for them.
    scales : mapping of name to items, or the name of an item feature, optional
        Such as ``{"A": "A?", "C": "C?"}``. Each scale has its own trait, impact and anchor, and the fit is a
        `ScalesFit`.
    turn : bool
        Turn reversed items round, as ``reverse=`` does when reading. False leaves every item as it was scored.
    selection : Selection, optional
        An earlier model's or fit's. It takes the place of `turn` and of the search behind every "auto".
    priors : Priors, optional

    Examples
    --------
    >>> data = fair.datasets.verbal_aggression()
    >>> fit = fair.DIFModel(data, group="gender", reference="F").fit(seed=1, progress=False)
    >>> fit.dif().set_index("item").loc["S2WantShout", "favours"]
    'F'
    """

    _fit_type = DIFFit

    def __init__(
        self,
        data: Responses,
        *,
        group: str | Sequence[str] | None = None,
        reference: Any = None,
        pooled: bool = False,
        dif_by: str | None = None,
        link: Link | None = None,
        dif: DIFKind | Literal["auto"] = "auto",
        equal_variance: bool = False,
        slopes: Slopes = "free",
        ordinal: Ordinal = "graded",
        guessing: Guessing = "auto",
        skew: Skew = "auto",
        random_responders: RandomResponders = "auto",
        testlets: ItemSets | Literal[False] = "auto",
        covariates: str | None = None,
        scales: ItemSets | None = None,
        turn: bool = True,
        selection: Selection | None = None,
        priors: Priors | None = None,
    ) -> None:
        check_choice("dif", dif, ("auto", "nonuniform", "uniform", None))
        check_choice("pooled", pooled, (False, True))
        if not group and (pooled or (dif and not dif_by)):
            raise InputError("DIF is a difference between groups. Name the column that holds them with group=.")
        if pooled and reference is not None:
            raise InputError("With pooled=True every group is compared with the pool. Leave reference= out.")
        settings = Settings(
            link=link or default_link(ordinal),
            dif=dif if group else None,
            dif_by=dif_by,
            equal_variance=equal_variance,
            slopes=slopes,
            ordinal=ordinal,
            guessing=guessing,
            skew=skew,
            random_responders=random_responders,
            testlets=read_testlets(testlets, data),
            covariates=covariates,
            priors=priors or Priors(),
        )
        grouping = {"group": group, "reference": reference, "formulas": (covariates, dif_by), "pooled": pooled}
        super().__init__(data, grouping | {"among_focal": True}, settings, turn, selection)
