"""One chain of nutpie's NUTS on a compiled density, through its low-level classes."""

import threading
from collections.abc import Callable
from typing import Any

import numpy as np
import nutpie
import pyarrow
from numpy.typing import NDArray
from nutpie.compile_pymc import CompiledPyMCModel

from itemfair.backend.callbacks import Table, keep_point, whitened_density

# nutpie's statistics, and ArviZ's names for them.
STATS = {
    "diverging": "diverging",
    "energy": "energy",
    "logp": "lp",
    "depth": "tree_depth",
    "n_steps": "n_steps",
    "step_size": "step_size",
    "mean_tree_accept": "acceptance_rate",
    "maxdepth_reached": "reached_max_treedepth",
}


def run_chain(
    table: Table, start: NDArray, advance: Callable[[int], None], stop: threading.Event, **settings: Any
) -> dict[str, NDArray]:
    """The points "z" and the statistics after tuning, or nothing if stopped. `table` is `whitened_density`'s."""
    model = CompiledPyMCModel(
        dims={},
        compiled_logp_func=whitened_density(),
        compiled_expand_func=keep_point(),
        initial_point_func=lambda seed: np.array(start),
        user_data=table.entries,
        shared_data={},
        shared_var_keys={"alive while sampling": table},
        n_expanded=len(start),
        shape_info=(["z"], None, [start.shape]),
        logp_func=None,
        expand_func=None,
        _n_dim=len(start),
        _shapes={"z": start.shape},
        _coords={},
    )
    finished, told, tune = [0], 0, settings["tune"]
    run = nutpie.sample(
        model,
        chains=1,
        cores=1,
        blocking=False,
        return_raw_trace=True,
        progress_bar=False,
        progress_callback=lambda chains: finished.__setitem__(0, chains[0].finished_draws),
        **settings,
    )
    while not stop.is_set():
        try:
            (points,), (stats,) = run.wait(timeout=0.1).get_arrow_trace()
        except TimeoutError:
            advance(-told + (told := finished[0]))
            continue
        advance(tune + settings["draws"] - told)
        z = pyarrow.array(points.column("z"))[tune:].flatten().to_numpy().reshape(-1, len(start))
        return {"z": z} | {ours: stats.column(theirs).to_numpy()[tune:] for theirs, ours in STATS.items()}
    run.cancel()
    return {}
