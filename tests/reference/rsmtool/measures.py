"""Writes essays.csv, which is simulated, and RSMTool's measures on it. Run it here, where rsmtool is installed."""

import json
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
from rsmtool.analyzer import Analyzer
from rsmtool.fairness_utils import get_fairness_analyses
from rsmtool.preprocessor import FeaturePreprocessor
from rsmtool.utils.metrics import standardized_mean_difference
from rsmtool.utils.prmse import prmse_true

rng, n = np.random.default_rng(1), 400
group = rng.choice(["a", "b", "c"], n, p=[0.5, 0.3, 0.2])
quality = rng.normal(size=n) * np.where(group == "c", 0.5, 1) - 0.7 * (group == "b")
human, second = np.clip(np.rint(3 + quality + rng.normal(0, 0.5, (2, n))), 1, 5)
second[rng.random(n) < 0.6] = np.nan
ai = np.round(3.1 + 0.9 * quality + rng.normal(0, 0.4, n) * (1 + (group == "b")) - 0.2 * (group == "c"), 4)
essays = pd.DataFrame({"group": group, "sc1": human, "sc2": second, "ai": ai})
essays.to_csv("essays.csv", index=False)

essays["rounded"] = np.rint(FeaturePreprocessor().trim(ai, 1, 5))
everyone = {"population_human_score_sd": human.std(ddof=1), "population_system_score_sd": ai.std(ddof=1)}
everyone |= {"population_human_score_mn": human.mean(), "population_system_score_mn": ai.mean()}
rows = {}
for name, own in [("all", essays), *essays.groupby("group")]:
    raw = Analyzer.metrics_helper(own["sc1"], own["ai"], **everyone, use_diff_std_means=True)
    rounded, twice = Analyzer.metrics_helper(own["sc1"], own["rounded"]), own.dropna()
    humans = Analyzer.metrics_helper(twice["sc1"], twice["sc2"])
    scores = own[["sc1", "sc2", "ai"]].rename(columns={"ai": "raw"})
    change = Analyzer().compute_degradation_and_disattenuated_correlations(scores)[0].loc["raw"]
    sds = human.std(ddof=1), ai.std(ddof=1)
    rows[name] = {
        "exact": rounded["exact_agr"] / 100,
        "adjacent": rounded["adj_agr"] / 100,
        "kappa": raw["wtkappa"],
        "r": raw["corr"],
        "smd": standardized_mean_difference(own["sc1"], own["ai"], *sds, method="williamson"),
        "dsm": raw["DSM"],
        "rmse": raw["RMSE"],
        "human_exact": humans["exact_agr"] / 100,
        "human_adjacent": humans["adj_agr"] / 100,
        "human_kappa": humans["wtkappa"],
        "human_r": humans["corr"],
        "kappa_drop": -change["wtkappa"],
        "r_drop": -change["corr"],
        "prmse": prmse_true(own["ai"].to_numpy(), own[["sc1", "sc2"]].to_numpy()),
    }
measures = get_fairness_analyses(essays.copy(), "group", "ai")[1]["fairness_metrics_by_group"]
fairness = measures.drop(columns="base_category").to_dict()
found = {"rsmtool": version("rsmtool"), "agreement": rows, "fairness": fairness}
Path("measures.json").write_text(json.dumps(found, indent=1))
