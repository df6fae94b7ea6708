"""Where the peers are installed, and timing those that do not sample."""

import json
import sys
from dataclasses import dataclass
from importlib.metadata import distributions
from pathlib import Path

from benchmarks.speed.inputs import Data
from benchmarks.speed.measuring import Run, program


@dataclass(frozen=True)
class Peer:
    """`script` is in peers/. `package` is installed in the subfolder `home` of --peers, or else beside itemfair."""

    title: str
    script: str
    package: str
    home: str | None = None

    def version(self, peers: Path) -> str | None:
        """None if the peer is not installed."""
        if self.home in ("r", "stan"):
            records = (peers / self.home / "conda-meta").glob(f"{self.package}-[0-9]*.json")
            return next((json.loads(record.read_text())["version"] for record in records), None)
        path = [str(each) for each in (peers / self.home).glob("lib/*/site-packages")] if self.home else sys.path
        return next((each.version for each in distributions(name=self.package, path=path)), None)

    def command(self, peers: Path) -> list[str | Path]:
        if self.home == "r":
            return [peers / "r" / "bin" / "Rscript", Path(__file__).with_name("peers") / self.script]
        python = peers / "python" / "bin" / "python" if self.home == "python" else sys.executable
        return [python, "-m", f"benchmarks.speed.peers.{self.script}"]


PEERS = {
    "pymc": Peer("Textbook PyMC", "textbook_pymc", "pymc"),
    "stan": Peer("Stan", "textbook_stan", "cmdstan", "stan"),
    "numpyro": Peer("NumPyro", "textbook_numpyro", "numpyro", "python"),
    "gibbs": Peer("Gibbs", "gibbs", "itemfair"),
    "pypi-mirt": Peer("PyPI mirt", "pypi_mirt", "mirt", "python"),
    "r-mirt": Peer("R mirt", "tasks.R", "r-mirt", "r"),
    "tam": Peer("TAM", "tasks.R", "r-tam", "r"),
    "lme4": Peer("lme4", "tasks.R", "r-lme4", "r"),
    "psych": Peer("R psych", "tasks.R", "r-psych", "r"),
    "r": Peer("Base R", "tasks.R", "r-base", "r"),
    "rsmeval": Peer("RSMTool", "rsmeval", "rsmtool", "rsmtool"),
    "pandas": Peer("pandas (no checks)", "pandas_reading", "pandas"),
}


def task(run: Run, data: Data, peer: str, task: str, kind: str = "csv") -> None:
    """The peer times its own steps, once it has loaded itself and the data, and prints a JSON object for each."""
    data = data.sized(run)
    arguments = [task, data.file(run, kind), data.columns["items"].rstrip("*"), *data.grouping.values()]
    if task == "lltm":
        arguments += [data.file(run, "features.csv"), data.features]
    process, output = program([*PEERS[peer].command(run.peers), *arguments])
    for line in output.splitlines():
        if line.startswith("{"):
            run.record(**json.loads(line), peak_mb=process["peak_mb"])
