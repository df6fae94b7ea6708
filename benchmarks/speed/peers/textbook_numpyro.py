"""The DIF model in NumPyro, with one ability per person, in JAX's default single precision."""

import time

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from jax.scipy.special import erfc
from numpy.typing import NDArray
from numpyro import distributions as dist
from numpyro.infer import NUTS, init_to_value

from benchmarks.speed.peers.chain import Chain, Order, serve


def model(given: dict[str, NDArray]) -> None:
    n_items, focal = given["scores"].shape[1], given["focal"]
    slope = numpyro.sample("discrimination", dist.Normal(0, given["discrimination_prior"]).expand([n_items]))
    easiness = numpyro.sample("easiness", dist.Normal(0, given["easiness_prior"]).expand([n_items]))
    dif = numpyro.sample("dif_centred", dist.ZeroSumNormal(given["dif_prior"], (n_items,)))
    impact = numpyro.sample("impact_centred", dist.Normal(0, given["impact_prior"]))
    ability = numpyro.sample("ability", dist.Normal(impact * focal, 1))
    # A matrix product and log(erfc) make the gradient three times as fast as broadcasting and log_ndtr do.
    predictor = jnp.stack([ability, jnp.ones_like(ability), -focal], axis=1) @ jnp.stack([slope, easiness, dif])
    numpyro.factor("response", jnp.log(erfc((1 - 2.0 * given["scores"]) / np.sqrt(2) * predictor) / 2).sum())


def sample(order: Order) -> Chain:
    given, start = order.arrays(), {name: jnp.asarray(value) for name, value in order.start().items()}
    options = {}
    if order.head_start:
        variances = {(name,): jnp.ravel(scale**2) for name, scale in order.scales().items()}
        variances["dif_centred",] *= jnp.ones(len(start["dif_centred"]) - 1)
        options = {"inverse_mass_matrix": variances, "adapt_mass_matrix": False, "step_size": 0.1}
    kernel = NUTS(lambda: model(given), init_strategy=init_to_value(values=start), **options)
    state = kernel.init(jax.random.key(order.chain), order.tune, None, (), {})
    constrain = kernel.postprocess_fn((), {})

    def step(state: object, _: None) -> tuple:
        state = kernel.sample(state, (), {})
        kept = {name: value for name, value in constrain(state.z).items() if name != "ability"}
        return state, (kept, state.num_steps, state.diverging)

    # The loop that numpyro.infer.MCMC runs, compiled ahead so that compiling is not timed.
    loop = jax.jit(lambda state: jax.lax.scan(step, state, length=order.tune + order.draws)[1]).lower(state).compile()
    began = time.process_time()
    draws, steps, diverging = jax.device_get(loop(state))
    cpu = time.process_time() - began
    kept = {name: np.asarray(values[order.tune :], float) for name, values in draws.items()}
    return Chain(kept, cpu, steps, int(diverging[order.tune :].sum()))


if __name__ == "__main__":
    serve(sample)
