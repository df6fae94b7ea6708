"""Error rates and power of the scoring audit: python -m benchmarks.audit_study [level | power | hard] [--repeats N]."""

import argparse
import zlib
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

import itemfair as fair
from benchmarks.scorers import Scenario
from itemfair import aidif

GROUPS = {"group": "group", "reference": "reference"}
ABILITIES = [(-1.0, 1.3), (0.0, 1.0), (1.0, 0.7)]
HARD = {
    "50 focal, 1,000 reference": Scenario(impact=-1, sizes=(1000, 50)),
    "100 per group, second rater": Scenario("rater", impact=-1, sizes=(100, 100)),
    "10,000 per group": Scenario(impact=-1, focal_sd=0.7, sizes=(10_000, 10_000)),
    "5 graded items": Scenario(categories=4, impact=-1, n_items=5),
    "20% double-scored": Scenario(impact=-1, focal_sd=1.3, double_scored=0.2),
    "independent samples": Scenario(impact=-1, focal_sd=1.3, double_scored=0),
    "real DIF on 2 items, second rater": Scenario("rater", impact=-1, real_dif=0.6),
    "real DIF on 2 items, errors follow ability": Scenario("follows", impact=-1, real_dif=0.6),
}


def data_sets(scenario: Scenario, repeats: int) -> Iterator[tuple[fair.Responses, fair.Responses]]:
    rng = np.random.default_rng(zlib.crc32(repr(scenario).encode()))
    return (scenario.draw(rng) for _ in range(repeats))


def false_flags(scenario: Scenario, repeats: int) -> dict[str, float]:
    """The percentage of unadjusted p-values below 0.05, of the tests whose null is true."""
    p = {"bias": [], "human DIF": [], "AI DIF": [], "overall": []}
    fair_items = slice(-2 if scenario.real_dif else None)
    for human, ai in data_sets(scenario, repeats):
        audit = fair.audit_scoring(human, ai, **GROUPS)
        tables = audit.items, audit.dif_human[fair_items], audit.dif_ai[fair_items], audit.overall
        for found, table in zip(p.values(), tables, strict=True):
            found.extend(table["p"].dropna())
    return {name: 100 * np.mean(np.less(found, 0.05)) if found else np.nan for name, found in p.items()}


def level(repeats: int) -> pd.DataFrame:
    rows = {
        (scorer, categories, *ability): false_flags(Scenario(scorer, categories, *ability), repeats)
        for scorer in ("flips", "follows", "rater")
        for categories in (2, 4)
        for ability in ABILITIES
    }
    table = pd.DataFrame(rows).T.rename_axis(["scorer", "categories", "impact", "focal SD"])
    pooled = table.groupby("scorer").mean()
    return pd.concat([table.reset_index(), pooled.reset_index().assign(categories="all")]).set_index(table.index.names)


def hard(repeats: int) -> pd.DataFrame:
    return pd.DataFrame({name: false_flags(scenario, repeats) for name, scenario in HARD.items()}).T


def flags_by_method(scenario: Scenario, repeats: int) -> dict[str, np.ndarray]:
    """The percentage of data sets in which each item has an unadjusted p below 0.05."""
    rows = []
    for human, ai in data_sets(scenario, repeats):
        calibrations = [fair.calibrate(scores, **GROUPS) for scores in (human, ai)]
        paired = {"design": "paired", "cross_cov": aidif.cross_covariance(*calibrations)}
        options = {"trait, paired": paired, "trait, independent": {}, "common, independent": {"metric": "common"}}
        row = {"audit_scoring": fair.audit_scoring(human, ai, **GROUPS).items["p"]}
        rows.append(
            row | {name: aidif.scoring_bias_test(*calibrations, **own)["p_val"] for name, own in options.items()}
        )
    return {name: 100 * np.mean([row[name].to_numpy() < 0.05 for row in rows], axis=0) for name in rows[0]}


def power(repeats: int) -> pd.DataFrame:
    one, every = Scenario(removed=0.12, biased_items=1), Scenario(removed=0.08, biased_items=12)

    def share(scenario: Scenario, table: str) -> float:
        audits = (fair.audit_scoring(human, ai, **GROUPS) for human, ai in data_sets(scenario, repeats))
        return 100 * np.mean([getattr(audit, table)["p"].iloc[0] < 0.05 for audit in audits])

    found = {name: flags[0] for name, flags in flags_by_method(one, repeats).items()}
    found["audit_scoring, independent samples"] = share(replace(one, double_scored=0), "items")
    false = {name: flags.mean() for name, flags in flags_by_method(Scenario(impact=-1), repeats).items()}
    table = pd.DataFrame({"12% removed on one item": found, "fair items flagged, impact -1": false})
    table.loc["audit_scoring", "8% removed on all, overall test"] = share(every, "overall")
    return table


def main(description: str, studies: dict[str, Callable[[int], pd.DataFrame]]) -> None:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("studies", nargs="*", choices=studies)
    parser.add_argument("--repeats", type=int, default=300, help="data sets per row")
    arguments = parser.parse_args()
    for name in arguments.studies or studies:
        table = studies[name](arguments.repeats)
        print(
            f"{name}: % of {arguments.repeats} data sets\n{table.to_string(float_format='%.1f', na_rep='')}\n",
            flush=True,
        )


if __name__ == "__main__":
    main(__doc__, {"level": level, "power": power, "hard": hard})
