"""The choices that make one model differ from another."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, Literal

from itemfair.checks import check_choice
from itemfair.data.names import label
from itemfair.errors import InputError
from itemfair.likelihood.shapes import MOST_SKEW
from itemfair.models.priors import Priors

type Link = Literal["probit", "logit"]
type DIFKind = Literal["uniform", "nonuniform"] | None
type Slopes = Literal["free", "equal"]
type Ordinal = Literal["graded", "gpcm"]
type Guessing = Literal["auto"] | bool | float | Mapping[str, float]
type Skew = Literal["auto", False] | float | Mapping[str, float]
type RandomResponders = Literal["auto", False] | float
type Testlets = Literal["auto", False] | Mapping[str, tuple[str, ...]]

AUTO = "auto"
LOGITS_PER_PROBIT = 1.702


def default_link(ordinal: Ordinal) -> Link:
    return "logit" if ordinal == "gpcm" else "probit"


@dataclass(frozen=True, kw_only=True)
class Settings:
    """See `DIFModel` and `LLTM` for the meaning of each field.

    `features` is the LLTM's formula. The selection replaces every "auto" before there is a model.
    `slopes_alone` is the non-uniform model of files in format 1: no threshold DIF, and covariates in each group's SDs.
    `before_format_3` is the model of files in formats 1 and 2: testlets' loadings are in proportion to the slopes, and
    the slopes' scale is learnt only with non-uniform DIF.
    """

    link: Link = "probit"
    dif: DIFKind | Literal["auto"] = None
    equal_variance: bool = False
    slopes: Slopes = "free"
    ordinal: Ordinal = "graded"
    guessing: Guessing = False
    skew: Skew = False
    random_responders: RandomResponders = False
    testlets: Testlets = False
    covariates: str | None = None
    dif_by: str | None = None
    features: str | None = None
    item_residual: bool = False
    priors: Priors = field(default_factory=Priors)
    slopes_alone: bool = False
    before_format_3: bool = False

    def __post_init__(self) -> None:
        check_choice("link", self.link, ("probit", "logit"))
        check_choice("dif", self.dif, (AUTO, "nonuniform", "uniform", None))
        check_choice("equal_variance", self.equal_variance, (False, True))
        check_choice("slopes", self.slopes, ("free", "equal"))
        check_choice("ordinal", self.ordinal, ("graded", "gpcm"))
        check_choice("item_residual", self.item_residual, (False, True))
        if not isinstance(self.priors, Priors):
            raise InputError(f"priors={self.priors!r} is not a Priors object. Write, say, priors=Priors(dif=0.5).")
        if not (self.guessing is True or _within(self.guessing, 0, 0.99)):
            raise InputError(
                f"guessing={self.guessing!r} is not a probability. Give the chance of a lucky guess, such as 0.25, "
                "True to estimate it for each item, False for none, or 'auto'."
            )
        if not _within(self.skew, -MOST_SKEW, MOST_SKEW):
            raise InputError(f"skew={self.skew!r} must be from {-MOST_SKEW} to {MOST_SKEW}, False for none, or 'auto'.")
        chance = self.random_responders
        if chance is not False and (isinstance(chance, Mapping) or not _within(chance, 0.01, 0.99)):
            raise InputError(
                f"random_responders={chance!r} is not a probability. Give the chance that a random answer is right, "
                "such as 0.25, False for none, or 'auto'."
            )
        for name in ("guessing", "skew", "random_responders"):
            object.__setattr__(self, name, _plain(getattr(self, name)))
        if isinstance(self.testlets, Mapping):
            object.__setattr__(self, "testlets", {name: tuple(items) for name, items in self.testlets.items()})
        if self.ordinal == "gpcm" and self.link != "logit":
            raise InputError("The generalised partial credit model is a logit model. Use link='logit' with it.")
        if self.dif == "nonuniform" and self.equal_variance:
            raise InputError(
                "With equal_variance=True, a difference in spread would read as non-uniform DIF in every item. "
                "Leave equal_variance off with dif='nonuniform'."
            )

    @property
    def unit(self) -> float:
        """One probit, on the scale of the link."""
        return LOGITS_PER_PROBIT if self.link == "logit" else 1.0


def _within(value: Any, least: float, most: float) -> bool:
    numbers = value.values() if isinstance(value, Mapping) else [value]
    return (isinstance(value, str) and value == AUTO) or all(
        isinstance(each, Real) and least <= float(each) <= most for each in numbers
    )


def _plain(value: Any) -> Any:
    """In the types that JSON holds, so that a fit can be saved."""
    if isinstance(value, Mapping):
        return {label(key): float(each) for key, each in value.items()}
    return value if isinstance(value, bool | str) else float(value)
