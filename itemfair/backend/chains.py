"""One chain of nutpie's NUTS on a compiled density, through its low-level classes."""

import threading
from collections.abc import Callable
from typing import Any

import numpy as np
import nutpie
import pyarrow
from numpy.typing import ArrayLike, NDArray
from nutpie.compile_pymc import CompiledPyMCModel

from itemfair.backend.callbacks import Table, keep_point, whitened_density

# Told the iterations and the steps taken so far, tuning included, and the divergences since tuning.
type Watch = Callable[[ArrayLike, ArrayLike, int], None]

# nutpie's statistics, and ArviZ's names for them.
STATS = {
    "diverging": "diverging",
    "energy": "energy",
    "logp": "lp",
    "depth": "tree_depth",
    "n_steps": "n_steps",
    "step_size": "step_size",
    "mean_tree_accept": "acceptance_rate",
}
_MOST_DEPTH = 10  # nutpie's default


def run_chain(
    table: Table, start: NDArray, advance: Callable[[int], None], watch: Watch, stop: threading.Event, **settings: Any
) -> dict[str, NDArray]:
    """The points "z" and the statistics after tuning, or nothing if stopped. `table` is `whitened_density`'s.

    `watch` is called now and then, and at the end with the running totals of every iteration, so that what it finds in
    the steps does not depend on when it looked. If it raises, `stop` is set for the other chains.
    """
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
    seen, told, tune = [(0, 0, 0)], 0, settings["tune"]

    def note(chains: list[nutpie.ChainProgress]) -> None:
        seen[0] = chains[0].finished_draws, chains[0].total_num_steps, chains[0].divergences

    options = {"blocking": False, "return_raw_trace": True, "progress_bar": False, "progress_callback": note}
    run = nutpie.sample(model, chains=1, cores=1, **options, **settings)
    running = True
    try:
        while not stop.is_set():
            try:
                running = False  # unless it times out, the run has ended or failed
                (points,), (stats,) = run.wait(timeout=0.1).get_arrow_trace()
            except TimeoutError:
                running = True
                finished, steps, divergences = seen[0]
                advance(finished - told)
                told = finished
                watch(finished, steps, divergences)
                continue
            advance(tune + settings["draws"] - told)
            found = {ours: stats.column(theirs).to_numpy()[tune:] for theirs, ours in STATS.items()}
            # nutpie's own flag is also raised by a path that just ran to its target length.
            found["reached_max_treedepth"] = found["tree_depth"] >= settings.get("maxdepth", _MOST_DEPTH)
            so_far = stats.column("n_steps").to_numpy().cumsum()
            watch(np.arange(1, len(so_far) + 1), so_far, int(found["diverging"].sum()))
            z = pyarrow.array(points.column("z"))[tune:].flatten().to_numpy().reshape(-1, len(start))
            return {"z": z} | found
    except BaseException:
        stop.set()
        raise
    finally:
        if running:
            run.cancel()
    return {}
