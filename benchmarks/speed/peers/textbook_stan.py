"""textbook.stan, sampled by CmdStan. With ``--build PEERS`` it is only compiled."""

import fcntl
import hashlib
import json
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from benchmarks.speed.measuring import program
from benchmarks.speed.peers.chain import Chain, Order, serve

_FLAGS = ("STANCFLAGS=--O1", "STAN_NO_RANGE_CHECKS=true", "CXXFLAGS_OPTIM=-fno-math-errno")


def build(home: Path) -> Path:
    """The compiled model, which is kept beside CmdStan."""
    source = Path(__file__).with_name("textbook.stan").read_text()
    model = home / f"textbook_{hashlib.sha256(repr((source, _FLAGS)).encode()).hexdigest()[:12]}"
    with (home / "textbook.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # the chains start together
        if not model.exists():
            model.with_suffix(".stan").write_text(source)
            compiler = next((home / "bin").glob("*-conda-*++"), "c++")
            path = {"PATH": f"{home / 'bin'}{os.pathsep}{os.environ['PATH']}"}
            program(["make", "-C", home / "bin" / "cmdstan", f"CXX={compiler}", *_FLAGS, model], env=path)
    return model


def sample(order: Order) -> Chain:
    model, given, start = build(Path(order.peers) / "stan"), order.arrays(), order.start()
    scales = {name: scale if order.head_start else np.ones_like(scale) for name, scale in order.scales().items()}
    data = {name: value for name, value in given.items() if name.endswith("_prior")}
    data |= {f"{name}_scale": scale for name, scale in scales.items()}
    data |= dict(zip("NJ", given["scores"].shape, strict=True))
    data |= {"signs": 2 * given["scores"] - 1, "focal": given["focal"]}
    shifts = start.pop("dif_centred")
    start["dif_unscaled"] = (shifts - shifts.mean()) / scales["dif_centred"]
    # Under the unit metric Stan tunes only the step size. The cap on depth keeps its first, tiny steps cheap.
    metric = ["metric=unit_e", "stepsize=0.1", "engine=nuts", "max_depth=7"] if order.head_start else []
    with TemporaryDirectory() as name:
        folder = Path(name)
        figures, _ = program(
            [
                *(model, "sample", f"num_warmup={order.tune}", f"num_samples={order.draws}", "save_warmup=1"),
                *("algorithm=hmc", *metric, "data", f"file={_json(data, folder / 'data.json')}"),
                *(f"init={_json(start, folder / 'start.json')}", "random", f"seed={order.chain + 1}"),
                *("output", f"file={folder / 'draws.csv'}", "refresh=0"),
            ]
        )
        table = pd.read_csv(folder / "draws.csv", comment="#")
    kept = table[order.tune :]
    names = ("discrimination", "easiness", "dif_centred", "impact_centred")
    draws = {name: kept.filter(regex=f"^{name}").to_numpy() for name in names}
    return Chain(draws, figures["cpu"], table["n_leapfrog__"].to_numpy(), int(kept["divergent__"].sum()))


def _json(values: dict[str, NDArray], path: Path) -> Path:
    path.write_text(json.dumps({name: np.asarray(value).tolist() for name, value in values.items()}))
    return path


if __name__ == "__main__":
    if sys.argv[1] == "--build":
        build(Path(sys.argv[2]).absolute() / "stan")
    else:
        serve(sample)
