"""The choices that make one model differ from another."""

from dataclasses import dataclass, field
from typing import Any, Literal

from itemfair.errors import InputError
from itemfair.models.priors import Priors

type Link = Literal["probit", "logit"]
type DIFKind = Literal["uniform", "nonuniform"] | None
type Slopes = Literal["free", "equal"]
type Ordinal = Literal["graded", "gpcm"]

LOGITS_PER_PROBIT = 1.702


def check_choice(name: str, value: Any, choices: tuple[Any, ...]) -> None:
    if not any(value is choice or (isinstance(value, str) and value == choice) for choice in choices):
        raise InputError(f"{name}={value!r} is not known. Choose from {', '.join(map(repr, choices))}.")


def default_link(ordinal: Ordinal) -> Link:
    return "logit" if ordinal == "gpcm" else "probit"


@dataclass(frozen=True, kw_only=True)
class Settings:
    """See `DIFModel` and `LLTM` for the meaning of each field. `features` is the LLTM's formula."""

    link: Link = "probit"
    dif: DIFKind = None
    equal_variance: bool = False
    slopes: Slopes = "free"
    ordinal: Ordinal = "graded"
    guessing: bool | float = False
    covariates: str | None = None
    features: str | None = None
    item_residual: bool = False
    priors: Priors = field(default_factory=Priors)

    def __post_init__(self) -> None:
        check_choice("link", self.link, ("probit", "logit"))
        check_choice("dif", self.dif, ("uniform", "nonuniform", None))
        check_choice("equal_variance", self.equal_variance, (False, True))
        check_choice("slopes", self.slopes, ("free", "equal"))
        check_choice("ordinal", self.ordinal, ("graded", "gpcm"))
        check_choice("item_residual", self.item_residual, (False, True))
        if not isinstance(self.priors, Priors):
            raise InputError(f"priors={self.priors!r} is not a Priors object. Write, say, priors=Priors(dif=0.5).")
        if not (isinstance(self.guessing, bool) or (isinstance(self.guessing, float | int) and 0 <= self.guessing < 1)):
            raise InputError(
                f"guessing={self.guessing!r} is not a probability. Give the chance of a lucky guess, such as 0.25, "
                "or True to estimate it for each item."
            )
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
