"""The DIF model and the LLTM in PyMC, with one ability per person, sampled by nutpie."""

import time

import numpy as np
import nutpie
import pymc as pm
from numpy.typing import NDArray

from benchmarks.speed.peers.chain import Chain, Order, serve


def dif_model(given: dict[str, NDArray]) -> pm.Model:
    n_items, focal = given["scores"].shape[1], given["focal"]
    with pm.Model(check_bounds=False) as model:
        slope = pm.Normal("discrimination", 0, given["discrimination_prior"], shape=n_items)
        easiness = pm.Normal("easiness", 0, given["easiness_prior"], shape=n_items)
        dif = pm.ZeroSumNormal("dif_centred", given["dif_prior"], shape=n_items)
        impact = pm.Normal("impact_centred", 0, given["impact_prior"])
        ability = pm.Normal("ability", impact * focal, 1)
        _observe(given["scores"], ability[:, None] * slope + easiness - focal[:, None] * dif)
    return model


def lltm(given: dict[str, NDArray]) -> pm.Model:
    with pm.Model(check_bounds=False) as model:
        slope = pm.HalfNormal("common_discrimination", given["discrimination_prior"])
        mean = pm.Normal("mean_easiness", 0, given["easiness_prior"])
        effects = pm.Normal("effects", 0, given["effects_prior"] / given["feature_range"])
        residual_sd = pm.HalfNormal("residual_sd", given["residual_sd_prior"])
        # Hundreds of answers pin each easiness and dozens each ability, so both are centred.
        easiness = pm.Normal("easiness", mean + given["feature_design"] @ effects, residual_sd)
        ability = pm.Normal("ability", 0, slope, shape=len(given["scores"]))
        _observe(given["scores"], ability[:, None] + easiness)
    return model


def _observe(scores: NDArray, predictor: object) -> None:
    pm.Potential("response", pm.logcdf(pm.Normal.dist(), (2.0 * scores - 1) * predictor).sum())


def sample(order: Order) -> Chain:
    given = order.arrays()
    model = lltm(given) if "feature_design" in given else dif_model(given)
    start = {name: value for name, value in order.start().items() if name in model.named_vars}
    names = [each.name for each in model.free_RVs if each.name != "ability"]
    compiled = nutpie.compile_pymc_model(model, initial_points=start, jitter_rvs=set(), var_names=names)
    options = {"chains": 1, "cores": 1, "seed": order.chain + 1, "progress_bar": False}
    nutpie.sample(compiled, tune=2, draws=1, maxdepth=1, **options)  # whatever is compiled or imported on first use
    began = time.process_time()
    trace = nutpie.sample(compiled, tune=order.tune, draws=order.draws, **options)
    cpu = time.process_time() - began
    steps = np.concatenate([trace[group]["n_steps"][0] for group in ("warmup_sample_stats", "sample_stats")])
    draws = {name: trace["posterior"][name].to_numpy()[0] for name in names}
    return Chain(draws, cpu, steps, int(trace["sample_stats"]["diverging"].sum()))


if __name__ == "__main__":
    serve(sample)
