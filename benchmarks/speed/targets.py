"""What itemfair's speed is held to, and whether the results meet it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from benchmarks.speed.cases import DESIGNS, MODELS
from benchmarks.speed.results import Results

_SAMPLERS = ("numpyro", "pymc", "stan", "gibbs")


class Unmeasured(Exception):
    """There is no figure. `missed` if that is our doing: a case broke, ran out of time or did not converge."""

    def __init__(self, reason: str, *, missed: bool = False) -> None:
        self.reason, self.missed = reason, missed


@dataclass(frozen=True)
class Target:
    title: str
    bound: float
    unit: str
    measure: Callable[[Results], float]
    at_least: bool = False

    def judge(self, results: Results) -> tuple[float | str, str]:
        """The figure, or why there is none, and "met", "missed" or "not judged"."""
        try:
            value = self.measure(results)
        except Unmeasured as gap:
            return gap.reason, "missed" if gap.missed else "not judged"
        return value, "met" if (value >= self.bound if self.at_least else value <= self.bound) else "missed"


def _figure(results: Results, case: str, step: str, name: str = "wall") -> float:
    if case not in results or results[case].setting["tiny"]:
        raise Unmeasured(f"{case} not run")
    figures = results[case].steps.get(step, {"status": results[case].status})
    if name not in figures:
        raise Unmeasured(f"{case} {figures['status']}", missed="." not in case and figures["status"] != "interrupted")
    if figures.get("converged") is False:
        raise Unmeasured(f"{case} did not converge", missed=True)
    return figures[name]


def _seconds(title: str, bound: float, step: str, *cases: str) -> Target:
    return Target(title, bound, " s", lambda results: max(_figure(results, case, step) for case in cases))


def _memory(title: str, bound: float, step: str, case: str) -> Target:
    return Target(title, bound, " MB", lambda results: _figure(results, case, step, "peak_mb"))


def _ratio(title: str, bound: float, step: str, slow: str, quick: str, *, at_least: bool = False) -> Target:
    def measure(results: Results) -> float:
        return 1 / _figure(results, quick, step) * _figure(results, slow, step)

    return Target(title, bound, " times", measure, at_least)


def _efficiency(title: str, bound: float, case: str, peers: Sequence[str], step: str = "sampling") -> Target:
    def measure(results: Results) -> float:
        """Against the best of the peers that were run."""
        ran = [name for peer in peers if (name := f"{case}.{peer}") in results and "sampling" in results[name].steps]
        rates = (_figure(results, name, "sampling", "rate") for name in ran or [f"{case}.{peers[0]}"])
        return _figure(results, case, step, "rate") / max(rates)

    return Target(f"ESS per CPU second, {title}", bound, " times", measure, at_least=True)


def targets() -> Iterator[Target]:
    for title, case, bound in (("verbal aggression", "ess-verbal", 100), ("5,000 x 40", "ess-5000x40", 800)):
        yield _efficiency(f"{title}, against the best peer", bound, case, _SAMPLERS)
    yield _efficiency(
        "verbal aggression, the whole fit against the best peer", 60, "ess-verbal", _SAMPLERS, "whole fit"
    )
    yield _efficiency("verbal aggression, against textbook PyMC", 75, "ess-verbal", ["pymc"])
    yield _efficiency("verbal aggression, against Gibbs", 25, "ess-verbal", ["gibbs"])
    yield _efficiency("5,000 x 40, against Gibbs", 150, "ess-5000x40", ["gibbs"])
    yield _efficiency("LLTM, against textbook PyMC", 20, "ess-lltm", ["pymc"])

    dif, million, countries = "itemfair dif", "dif-1000000x60", "fit-160000x60-80groups"
    yield _seconds("`itemfair --help`", 0.5, "itemfair --help", "start-up")
    yield _seconds("`itemfair dif` on verbal aggression, warm, with its report", 4, dif, "dif-verbal")
    yield _seconds("The same, the first time", 15, dif, "dif-verbal-cold")
    yield _seconds("The report's share of that, imports included", 3, "report", "report-verbal")
    yield _seconds("LOO on verbal aggression, imports included", 2, "LOO", "loo-verbal")
    yield _seconds("LOO, 5,000 x 60", 2, "LOO", "loo-5000x60")
    yield _seconds("The Gibbs cross-check on verbal aggression", 8, "Gibbs fit", "cross-check-verbal")
    yield _seconds("`power`, 20 items", 15, "power", "power-20")
    models = [f"model-{name}" for name in MODELS]
    yield _seconds(f"The slowest of {len(models)} models on verbal aggression, converged", 20, "fit", *models)
    yield _seconds("Graded, 2,500 x 15, three groups, converged", 40, "fit", "fit-2500x15-3groups-ordinal")
    yield _seconds("50,000 x 60, converged", 12, "fit", "fit-50000x60")
    yield _memory("Its peak memory", 1000, "fit", "fit-50000x60")
    yield _ratio("The same with guessing floors, against none", 2, "fit", "fit-50000x60-guessing", "fit-50000x60")
    yield _seconds("2,000 x 300, converged", 15, "fit", "fit-2000x300")
    yield _seconds("Booklets of 30 from 200 items, 5,000 people, converged", 90, "fit", "fit-5000x200-booklets")
    yield _seconds("Booklets of 40 from 2,000 items, 100,000 people, converged", 300, "fit", "fit-100000x2000-booklets")
    yield _memory("Its peak memory", 3000, "fit", "fit-100000x2000-booklets")
    yield _seconds("1,000,000 x 60, from file to report", 40, dif, million)
    yield _memory("Its peak memory", 2000, dif, million)
    yield _ratio("Ten times the people, to 50,000", 11, "fit", "fit-50000x60", "fit-5000x60")
    yield _ratio("Ten times the people, to 1,000,000", 11, dif, million, "dif-100000x60")
    testlets = "fit-5000x40-testlets"
    yield _ratio("Eight testlets at 5,000 x 40, against none", 4, "fit", testlets, "fit-5000x40")
    yield _ratio("The same, against mirt's `bfactor`", 2, "fit", f"{testlets}.r-mirt", testlets, at_least=True)
    yield _seconds("Three `dif_by` terms, 5,000 x 30, converged", 20, "fit", "fit-5000x30-dif-by")
    yield _seconds("80 groups of 2,000 on 60 items, pooled, converged", 240, "fit", countries)
    yield _memory("Its peak memory", 2000, "fit", countries)
    yield _ratio("The same, against TAM", 2, "fit", f"{countries}.tam", countries, at_least=True)
    csv = "read-1000000x60-csv"
    yield _ratio("Reading a CSV of 1,000,000 x 60, against pandas", 2.5, "read", csv, f"{csv}.pandas")
    for design in DESIGNS:
        yield _ratio(
            f"A fit with {design}, against none", 1.3, "fit", f"design-5000x40-{design}", "design-5000x40-none"
        )

    for test in ("Mantel-Haenszel", "logistic"):
        yield _seconds(f"Unpurified {test} test, 50,000 x 60", 0.3, test, "classical-50000x60")
    for size, bound, case in (("5,000 x 40", 2, "calibrate-5000x40"), ("50,000 x 60", 10, "calibrate-50000x60")):
        title = f"`calibrate`, {size}, against PyPI mirt"
        yield _ratio(title, bound, "calibrate", f"{case}.pypi-mirt", case, at_least=True)
    for size, case in (("verbal aggression", "wald-verbal"), ("5,000 x 60", "wald-5000x60")):
        title = f"`calibrate` with robust scaling, {size}, against PyPI mirt's Wald test"
        yield _ratio(title, 2, "fit", f"{case}.pypi-mirt", case, at_least=True)
    audit, essays = "file to report", "essays-100000"
    yield _ratio("100,000 essays, against rsmeval", 5, audit, f"{essays}.rsmeval", essays, at_least=True)
    yield _seconds("A million essays, from file to report", 60, audit, "essays-1000000")
    yield _memory("Its peak memory", 2000, audit, "essays-1000000")
    yield _seconds("`fit_aidif`, 200 items", 0.08, "fit_aidif", "aidif-200")
    yield _seconds("`audit_scoring`, 50,000 x 20", 5, "audit", "audit-50000x20")
