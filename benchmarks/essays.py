"""Essays scored by fallible raters and by a simulated AI scorer whose bias, if any, is known."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

import itemfair as fair

SCORERS = ("shrinks", "rater", "continuous")
RATER_SD = 0.6


@dataclass(frozen=True)
class Essays:
    """Quality is standard normal in each group, and a rater scores ``3 + 0.8 * (quality + error)`` from 1 to 5.

    Scorers: "shrinks" pulls its scores a quarter of the way to the middle, "continuous" does so and does not round,
    and "rater" errs as a human does. All are blind to group until `penalty`, `noise` or `slope` is changed.
    """

    people: int = 2000
    traits: int = 1
    halo: float = 0.0  # the share of a rater's error variance that all traits of an essay have in common
    impact: float = 0.0
    scorer: str = "shrinks"
    second: float = 0.2  # the share of essays that a second rater scores
    focal_share: float = 0.5
    focal_sd: float = 1.0
    penalty: float = 0.0  # in SDs of quality
    noise: float = 1.0  # the focal group's variance of AI errors, over the reference group's
    slope: float = 1.0  # the same for the AI's slope on quality
    rater_noise: float = 1.0  # the same for the raters' errors
    second_noise: float = 1.0  # the second rater's variance of errors, over the first's
    adjudicated: bool = False  # the second rater gets the essays on which the other two are furthest apart

    def frame(self, rng: np.random.Generator) -> pd.DataFrame:
        """A row per essay and trait: id, trait, group, human, second, ai."""
        focal = (np.arange(self.people) >= (1 - self.focal_share) * self.people)[:, None]
        shape = (self.people, self.traits)
        own = rng.normal(size=focal.shape) * np.where(focal, self.focal_sd, 1)
        quality = own + self.impact * focal

        def error(sd: float, shared: float, ratio: float) -> np.ndarray:
            draws = np.sqrt(shared) * rng.normal(size=focal.shape) + np.sqrt(1 - shared) * rng.normal(size=shape)
            return sd * np.where(focal, np.sqrt(ratio), 1) * draws

        def score(latent: np.ndarray) -> np.ndarray:
            return np.clip(np.rint(3 + 0.8 * latent), 1, 5)

        seen = quality + (self.slope - 1) * own * focal
        if self.scorer == "rater":
            latent = seen + error(RATER_SD, self.halo, self.noise)
        else:
            latent = 0.75 * (seen + error(0.54, 0.7, self.noise))
        latent -= self.penalty * focal
        ai = 3 + 0.8 * latent if self.scorer == "continuous" else score(latent)
        human = score(quality + error(RATER_SD, self.halo, self.rater_noise))
        second = score(quality + error(RATER_SD * np.sqrt(self.second_noise), self.halo, self.rater_noise))
        priority = rng.random(self.people) - self.adjudicated * np.abs(ai - human).mean(axis=1)
        second[priority.argsort()[round(self.second * self.people) :]] = np.nan
        columns = {"id": np.arange(self.people)[:, None], "trait": np.arange(1, self.traits + 1), "group": focal}
        columns |= {"human": human, "second": second, "ai": ai}
        frame = pd.DataFrame({name: np.broadcast_to(each, shape).ravel() for name, each in columns.items()})
        return frame.assign(group=pd.Categorical.from_codes(frame["group"].astype(int), ["reference", "focal"]))

    def draw(self, rng: np.random.Generator) -> fair.Ratings:
        roles = {"person": "id", "item": "trait"} if self.traits > 1 else {}
        second = "second" if self.second else None
        return fair.Ratings.from_frame(self.frame(rng), human="human", ai="ai", second=second, **roles)
