"""Options that the commands which fit a model share."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from itemfair.cli.item_lists import item_lists
from itemfair.errors import InputError
from itemfair.models.priors import Priors


@Parameter(name="*", group="The model")
@dataclass(frozen=True, kw_only=True)
class ModelOptions:
    """What to assume of the items and the people.

    Parameters
    ----------
    link
        Probit by default, and logit with --ordinal gpcm.
    ordinal
        The family for items with more than two scores: graded response or generalised partial credit.
    guessing
        The chance of a lucky guess on binary items, such as 0.25; auto, to allow for it if the data show it; estimate;
        or none.
    skew
        The skewness of ability: auto, to allow for it if the data show it; none; or a number.
    testlets
        The items of each passage, such as 'P1=R432*' P2=Q1:Q5; the name of a column of --features; or none. By default
        itemfair dif finds passages, and models them if they could move a verdict.
    covariates
        A formula in the person columns, such as 'age + school', for a latent regression.
    turn
        Turn reversed items round, as --reverse does. --no-turn leaves every item as it was scored.
    prior
        A prior scale to change, such as --prior.dif 0.5.
    """

    link: Literal["probit", "logit"] | None = None
    ordinal: Literal["graded", "gpcm"] = "graded"
    guessing: float | Literal["auto", "estimate", "none"] = "auto"
    skew: float | Literal["auto", "none"] = "auto"
    testlets: Annotated[list[str] | None, Parameter(consume_multiple=True, negative=())] = None
    covariates: str | None = None
    turn: bool = True
    prior: Annotated[dict[str, float], Parameter(show_default=False, negative=())] = field(default_factory=dict)

    def arguments(self) -> dict[str, Any]:
        """Keyword arguments of `DIFModel` and `LLTM`."""
        scales = {name.replace("-", "_"): scale for name, scale in self.prior.items()}
        if unknown := set(scales) - set(vars(Priors())):
            raise InputError(f"There is no prior {unknown.pop()!r}. Choose from {', '.join(vars(Priors()))}.")
        words: dict[Any, bool] = {"estimate": True, "none": False}
        named = {"link": self.link, "ordinal": self.ordinal, "covariates": self.covariates, "turn": self.turn}
        shapes: dict[str, Any] = {
            "guessing": words.get(self.guessing, self.guessing),
            "skew": words.get(self.skew, self.skew),
        }
        if self.testlets:
            shapes["testlets"] = False if self.testlets == ["none"] else item_lists(self.testlets, "--testlets")
        return named | shapes | {"priors": Priors(**scales)}


@Parameter(name="*", group="Sampling")
@dataclass(frozen=True, kw_only=True)
class SamplingOptions:
    """How to draw from the posterior.

    Parameters
    ----------
    method
        auto is NUTS, or for very large samples laplace, a checked normal approximation. gibbs is a cross-check.
    seed
        Makes the run repeatable. Without one, a seed is drawn and recorded.
    draws
        Draws per chain. By default, as many as convergence takes, up to a cap.
    tune
        Tuning steps per chain.
    chains
        Number of chains.
    cores
        All of them by default. Results do not depend on it.
    target_accept
        NUTS's target acceptance rate. By default it is raised if draws diverge.
    progress
        Show a progress bar in a terminal, and elsewhere the time that a long fit needs.
    """

    method: Literal["auto", "nuts", "laplace", "gibbs"] = "auto"
    seed: int | None = None
    draws: int | None = None
    tune: int | None = None
    chains: int = 4
    cores: int | None = None
    target_accept: float | None = None
    progress: bool = True

    def arguments(self) -> dict[str, Any]:
        """Keyword arguments of `fit`."""
        return dict(vars(self))
