"""Error rates and power on essays: python -m benchmarks.essay_study [STUDY ...] [--repeats N]."""

import zlib
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

import itemfair as fair
from benchmarks.audit_study import main
from benchmarks.essays import SCORERS, Essays
from itemfair.audit.bias_tables import BiasTables
from itemfair.audit.focal_estimates import estimate_bias, item_models
from itemfair.audit.panel import panels, variable
from itemfair.findings import FAIR, REVIEW

IMPACTS = (-1.0, 0.0, 1.0)
# With one trait all of a rater's error belongs to the essay, so halo changes nothing.
LAYOUTS = [(1, 0.0), (6, 0.0), (6, 0.5), (6, 1.0)]
_BASE = Essays(impact=-1)
HARD = {
    "second rater has half the error variance": replace(_BASE, second_noise=0.5),
    "second rater gets the disagreements": replace(_BASE, adjudicated=True),
    "raters twice as noisy for the focal group": replace(_BASE, rater_noise=2),
    "the same, one rater": replace(_BASE, rater_noise=2, second=0),
    "focal SD 0.6": replace(_BASE, focal_sd=0.6),
    "50 focal essays": replace(_BASE, focal_share=0.025),
    "300 essays, 60 scored twice": replace(_BASE, people=300),
    "15,000 essays, a tenth focal": replace(_BASE, people=15_000, focal_share=0.1, scorer="continuous"),
    "50,000 essays, a tenth focal": replace(_BASE, people=50_000, focal_share=0.1),
}


def _tables(ratings: fair.Ratings) -> tuple[pd.DataFrame, ...]:
    """The part of an audit that flags bias: its tables `items`, `overall` and `spread`."""
    (panel,) = panels(ratings, [variable(ratings, ["group"], "reference")])
    found = estimate_bias(panel, 1, item_models(panel, "graded"), separate=False)
    return BiasTables(panel, {"focal": found}, "BH", 0.05).bias()


def rates(essays: Essays, repeats: int) -> dict[str, float]:
    """The percentage of data sets with each outcome."""
    rng, outcomes = np.random.default_rng(zlib.crc32(repr(essays).encode())), []
    for _ in range(repeats):
        items, overall, spread = _tables(essays.draw(rng))
        noise, shrinkage = spread["flagged"].to_numpy(bool, na_value=False).reshape(-1, 2).any(axis=0)
        shift, verdicts = items["flagged"].any() or overall["flagged"].any(), set(items["verdict"])
        outcomes.append((shift or noise or shrinkage, shift, noise, shrinkage, REVIEW in verdicts, verdicts == {FAIR}))
    names = ("any flag", "shift", "noise", "shrinkage", "review", "shown fair")
    return dict(zip(names, 100 * np.mean(outcomes, axis=0), strict=True))


def level(repeats: int) -> pd.DataFrame:
    """Any flag on a blind scorer: on an item, on the total, or for noise or shrinkage.

    One trait is quick, so it gets twice the data sets. Six traits with one rater and some impact, which are slow and
    lie far from the limit, get a fifth.
    """
    cells = {
        (traits, halo, raters, scorer, impact): rates(
            Essays(traits=traits, halo=halo, impact=impact, scorer=scorer, second=0.2 * (raters - 1)),
            repeats * 2 if traits == 1 else repeats // 5 if raters == 1 and impact else repeats,
        )["any flag"]
        for (traits, halo), raters, scorer, impact in product(LAYOUTS, (1, 2), SCORERS, IMPACTS)
    }
    table = pd.Series(cells).rename_axis(["traits", "halo", "raters", "scorer", "impact"])
    return table.unstack(["scorer", "impact"])


def highest(repeats: int) -> pd.DataFrame:
    """The two cells of `level` with the highest rates in 400 data sets, on five times as many."""
    cells = Essays(traits=6, impact=-1.0), Essays(traits=6, halo=0.5, scorer="rater")
    return pd.DataFrame({(each.halo, each.scorer, each.impact): rates(each, 5 * repeats) for each in cells}).T


def power(repeats: int) -> pd.DataFrame:
    faults = {"penalty 0.2": {"penalty": 0.2}, "noise x 3": {"noise": 3}, "slope x 0.6": {"slope": 0.6}}
    cells = {
        (fault, raters, scorer, impact): rates(
            Essays(impact=impact, scorer=scorer, second=0.2 * (raters - 1), **faults[fault]), repeats
        )[kind]
        for fault, kind in zip(faults, ("shift", "noise", "shrinkage"), strict=True)
        for raters, scorer, impact in product((1, 2), SCORERS, IMPACTS)
    }
    return pd.Series(cells).rename_axis(["fault", "raters", "scorer", "impact"]).unstack(["scorer", "impact"])


def survey(repeats: int) -> pd.DataFrame:
    """A blind scorer, 40 schools that each hold one group and whose style the scorer likes or not, and weights."""
    rng, rows = np.random.default_rng(1), {}
    for name, essays in {"one essay, second rater": _BASE, "4 traits, one rater": Essays(traits=4, second=0)}.items():
        p = []
        for _ in range(repeats // essays.traits):
            frame = replace(essays, people=4000, scorer="continuous").frame(rng)
            school = frame["id"] // 100
            frame = frame.assign(school=school, ai=frame["ai"] + rng.normal(0, 0.15, 40)[school])
            # Focal essays that the AI underrates are drawn more often.
            under = (frame["ai"] < frame["human"]).groupby(frame["id"]).transform("mean") > 0.5
            frame["weight"] = np.where(under & (frame["group"] == "focal"), 1.5, 2.25)
            frame = frame[rng.random(4000)[frame["id"]] < 1 / frame["weight"]]
            roles = {"person": "id", "item": "trait", "human": "human", "ai": "ai", "second": "second"}
            both = (
                fair.Ratings.from_frame(frame, **roles, **own)
                for own in ({"weights": "weight", "cluster": "school"}, {})
            )
            p.append([_tables(ratings)[1]["p"].item() for ratings in both])
        rows[name] = 100 * np.mean(np.less(p, 0.05), axis=0)
    return pd.DataFrame(rows, ["design declared", "not declared"]).T


def hard(repeats: int) -> pd.DataFrame:
    """Blind scorers, in data that strain the method."""
    return pd.DataFrame({name: rates(each, repeats // (1 + each.people // 10_000)) for name, each in HARD.items()}).T


if __name__ == "__main__":
    main(__doc__, {"level": level, "highest": highest, "power": power, "hard": hard, "survey": survey})
