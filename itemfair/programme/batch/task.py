"""One analysis of a batch: its settings, what it depends on, and running it on a worker."""

import inspect
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import itemfair
from itemfair.api.dif_model import DIFModel
from itemfair.api.result_folder import Reading, write_dif_results
from itemfair.data.io.reading import read_responses
from itemfair.data.small_groups import without_small_groups
from itemfair.errors import InputError
from itemfair.fitting.run_loop import RunOptions
from itemfair.models.priors import Priors
from itemfair.models.settings import Settings, default_link
from itemfair.programme.batch import folders
from itemfair.programme.batch.review import fit_findings
from itemfair.programme.executors import fitting_alone
from itemfair.results.whole_test import check_cut


@dataclass(frozen=True)
class Analysis:
    """`settings` are keyword arguments of `read_responses`, `DIFModel`, `fit` and `Reading`, and the `file`."""

    name: str
    settings: Mapping[str, Any]

    @property
    def inputs(self) -> dict[str, Path]:
        """The score file, and any key file and item table."""
        return {key: value for key, value in self.settings.items() if isinstance(value, Path)}

    def check(self) -> None:
        """Refuse the values that are wrong whatever the data."""
        Reading(**self._for(Reading))
        RunOptions(**self._for(RunOptions))
        model = self._for(Settings, "features", "testlets")
        if model.get("dif") == "auto":
            del model["dif"]
        model.setdefault("link", default_link(model.get("ordinal", "graded")))
        Settings(**model)
        if "scales" in self.settings and "cut" in self.settings:
            raise InputError("cut is a score on one scale's total. Leave it out, or make each scale a [[subject]].")

    def basis(self) -> str:
        """Everything that the result depends on, as JSON. Files count by name and content, so a project can move."""
        files = {key: {"name": path.name, "sha256": _digest(path)} for key, path in self.inputs.items()}
        settings = dict(sorted({**self.settings, **files}.items()))
        settings.pop("cores", None)
        return json.dumps({"itemfair": itemfair.__version__, "settings": settings})

    def run(self, basis: str, drafts: Path, *, cores: int, command: str) -> str:
        """Write the results in a new folder under `drafts`, and return its name. Only the batch itself publishes it."""
        if not drafts.is_dir():
            raise InputError("The worker cannot see the output folder. Workers need it at the same path as the batch.")
        with fitting_alone():
            self._check_unchanged(basis)
            data = read_responses(self.settings["file"], **self._for(read_responses))
            self._check_unchanged(basis)
            data = data if self.settings.get("keep_ids") else data.without_ids()
            data = without_small_groups(data, self.settings.get("group"), self.settings.get("reference"))
            model, reading = DIFModel(data, **self._for(DIFModel)), Reading(**self._for(Reading))
            if reading.cut is not None:
                check_cut(reading.cut, model.spec)
            reading.describe(model.grouped)
            options = self._for(RunOptions)
            options.setdefault("cores", cores)
            fit = model.fit(**options, progress=False)
            # A task may run twice at once, if its worker was only thought dead, so each run has a folder of its own.
            draft = Path(mkdtemp(dir=drafts), "results")
            write_dif_results(fit, draft, reading, command=command, cores=1)
            folders.seal(draft, basis, fit_findings(fit, model.grouped, reading))
        return draft.parent.name

    def _check_unchanged(self, basis: str) -> None:
        now = self.basis()
        if (theirs := json.loads(basis)["itemfair"]) != itemfair.__version__:
            raise InputError(
                f"The worker has itemfair {itemfair.__version__} and the batch {theirs}. Install the same."
            )
        if now != basis:
            raise InputError("An input file changed while the batch ran, or the worker sees another. Run it again.")

    def _for(self, taker: Callable[..., Any], *but: str) -> dict[str, Any]:
        names = inspect.signature(taker).parameters
        chosen = {key: value for key, value in self.settings.items() if key in names and key not in but}
        return chosen | ({"priors": Priors(**chosen["priors"])} if "priors" in chosen else {})


def _digest(path: Path) -> str:
    if not path.is_file():
        raise InputError(f"There is no file {path.name!r} in {path.parent.name!r}. Paths start at the plan's folder.")
    return folders.digest(path)
