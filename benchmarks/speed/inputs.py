"""The data that the cases work on, in memory and in files."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import itemfair as fair
from benchmarks.speed.measuring import Run, apart

if TYPE_CHECKING:
    from itemfair.data.responses import Responses


@dataclass(frozen=True)
class Data:
    """A simulated test in which every tenth item is biased, or with `verbal` the verbal aggression data.

    People have a `group`, continuous covariates `x1` and `x2` and binary `x3` and `x4`, and items the
    features `f1` and `f2`.
    """

    people: int
    items: int
    groups: int = 2
    categories: int = 2
    booklet: int | None = None
    missing: float = 0.0
    guessing: float = 0.0
    passage: int = 0  # items in each, with an SD of 1
    link: Literal["probit", "logit"] = "probit"
    verbal: bool = False

    @property
    def name(self) -> str:
        extras = {
            f"{self.groups}groups": self.groups != 2,
            "ordinal": self.categories > 2,
            "booklets": self.booklet,
            "missing": self.missing,
            "guessing": self.guessing,
            "testlets": self.passage,
        }
        size = "verbal" if self.verbal else f"{self.people}x{self.items}"
        return "-".join([size, *(extra for extra, applies in extras.items() if applies)])

    @property
    def grouping(self) -> dict[str, Any]:
        return {"group": "gender", "reference": "F"} if self.verbal else {"group": "group", "reference": "reference"}

    @property
    def columns(self) -> dict[str, Any]:
        return {"items": "S*" if self.verbal else "item*", "person": "id"}

    @property
    def features(self) -> str:
        return "mode + btype + situ" if self.verbal else "f1 + f2"

    def sized(self, run: Run) -> Data:
        """In a tiny run, the least data that take the same paths through the code."""
        if self.verbal or not run.tiny:
            return self
        return replace(self, people=300 * self.groups, items=min(self.items, 12), booklet=self.booklet and 8)

    def responses(self) -> Responses:
        import numpy as np

        if self.verbal:
            return fair.datasets.verbal_aggression(ordinal=self.categories > 2)
        rng = np.random.default_rng(1)
        data = fair.simulate_dif(
            self.people,
            self.items,
            dif=dict.fromkeys(range(0, self.items, 10), 0.4),
            impact=-0.5,
            n_groups=self.groups,
            n_categories=self.categories,
            booklet_items=self.booklet,
            missing=self.missing,
            guessing=self.guessing,
            link=self.link,
            seed=rng,
        )
        if self.passage:
            factors = rng.normal(size=(self.people, self.items // self.passage + 1))[
                :, np.arange(self.items) // self.passage
            ]
            ability, truth = data.covariates[["true_ability"]].to_numpy() + factors, data.features.to_dict("series")
            shifts = np.outer(data.covariates["group"] != "reference", truth["true_dif"])
            latent = ability * truth["true_discrimination"].to_numpy() + truth["true_easiness"].to_numpy() - shifts
            data = replace(data, scores=(latent > rng.normal(size=latent.shape)).astype(np.int8))
        x, f = rng.normal(size=(4, self.people)), rng.normal(size=(2, self.items))
        return replace(
            data,
            covariates=data.covariates[["group"]].assign(
                x1=0.5 * data.covariates["true_ability"] + x[0], x2=x[1], x3=x[2] > 0, x4=x[3] > 0.5
            ),
            features=data.features[[]].assign(f1=data.features["true_easiness"] + 0.4 * f[0], f2=f[1]),
        )

    def scored_twice(self) -> tuple[Responses, Responses]:
        """Human scores, and those of a noisy AI scorer that is biased on one item."""
        import numpy as np

        from benchmarks.scorers import Scenario

        sizes = (self.people // 2, self.people // 2)
        scenario = Scenario(
            categories=self.categories, impact=-0.5, sizes=sizes, n_items=self.items, removed=0.12, biased_items=1
        )
        return scenario.draw(np.random.default_rng(1))

    def file(self, run: Run, kind: str = "csv") -> Path:
        """The data as a file, written once a run.

        `kind` is a suffix, or "long.csv", "features.csv", "covariates.csv", "human.csv" or "ai.csv".
        """
        path = run.folder / f"{self.name}-{self.link}.{kind}"
        if not path.exists():
            draft = path.with_name(f"draft-{path.name}")
            apart(_write, self, kind, draft)
            draft.replace(path)
        return path


VERBAL = Data(316, 24, verbal=True)
VERBAL_ORDINAL = replace(VERBAL, categories=3)


def _write(data: Data, kind: str, path: Path) -> None:
    import pyarrow.csv
    import pyreadstat

    responses = data.scored_twice()[kind == "ai.csv"] if kind in ("human.csv", "ai.csv") else data.responses()
    frame = responses.to_frame().rename_axis("id").reset_index().astype({data.grouping["group"]: str})
    if kind != "covariates.csv":
        frame = frame.drop(columns=["x1", "x2"], errors="ignore")
    if kind == "long.csv":
        frame = frame.melt(["id", data.grouping["group"]], list(responses.items), "item", "response")
    elif kind == "features.csv":
        frame = responses.features.rename_axis("item").reset_index()

    if path.suffix == ".csv":
        pyarrow.csv.write_csv(pyarrow.Table.from_pandas(frame), path, pyarrow.csv.WriteOptions(quoting_style="none"))
    elif kind == "xlsx":
        frame.to_excel(path, index=False)
    elif kind == "parquet":
        frame.to_parquet(path)
    else:
        write = {"sav": pyreadstat.write_sav, "dta": pyreadstat.write_dta}[kind]
        write(frame.astype(dict.fromkeys(responses.items, float)), path)
