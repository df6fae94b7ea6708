"""One chain of itemfair's own Albert-Chib sampler."""

import time

import numpy as np
import pandas as pd

import itemfair as fair
from benchmarks.speed.peers.chain import Chain, Order, serve
from itemfair.fitting.gibbs import Gibbs


def sample(order: Order) -> Chain:
    given = order.arrays()
    frame = pd.DataFrame(given["scores"]).add_prefix("item").assign(group=given["focal"].astype(int))
    model = fair.DIFModel(
        fair.Responses.from_wide(frame, items="item*"), group="group", reference=0, equal_variance=True
    )
    sampler = Gibbs(model.spec, np.random.default_rng(order.chain), chains=1, tune=order.tune)
    Gibbs(model.spec, np.random.default_rng(0), chains=1, tune=0).extend(1, lambda steps: None)  # compiles
    if order.head_start:
        state, start = sampler.states[0], order.start()
        state.slope[:], state.easiness[:], state.ability[:] = (
            start["discrimination"],
            start["easiness"],
            start["ability"],
        )
        state.dif[1], state.impact[1] = start["dif_centred"], start["impact_centred"]
    began = time.process_time()
    run = sampler.extend(order.draws, lambda steps: None)
    cpu = time.process_time() - began
    sweeps = np.full(order.tune + order.draws, run.facts["thin"])
    return Chain({name: values[0] for name, values in run.values.items()}, cpu, sweeps)


if __name__ == "__main__":
    serve(sample)
