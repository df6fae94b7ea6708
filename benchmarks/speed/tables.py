"""The results as Markdown."""

from collections.abc import Iterable, Iterator, Sequence

from benchmarks.speed.cases import CASES, SAMPLERS, Case
from benchmarks.speed.measuring import Figures
from benchmarks.speed.peering import PEERS
from benchmarks.speed.results import Results
from benchmarks.speed.targets import targets

type Row = Sequence[str]

_SAMPLER_NOTES = """\
Least bulk ESS is over the item and group parameters. CPU time includes tuning, and for itemfair the search for the mode
and Hessian, but not compiling. "Whole fit" adds the anchor and the convergence checks. A peer with a head start ran too
briefly to converge, so its figure is an estimate in its favour: it began inside our posterior, was not charged for
tuning, was handed our posterior's scales (Stan and NumPyro), and is credited with its least ESS plus three times the
square root. The gap is the largest difference from our posterior means, in Monte Carlo standard errors."""


def render(results: Results) -> str:
    done = [case for name, case in CASES.items() if name in results]
    parts = [_setting(results), "## Targets", _table(("Target", "Bound", "Measured", "Verdict"), _targets(results))]
    for topic in dict.fromkeys(case.topic for case in done):
        cases = [case for case in done if case.topic == topic]
        parts.append(f"## {topic}")
        if topic == SAMPLERS:
            header = ("Case", "Sampler", "Draws", "CPU s", "Least ESS", "ESS per CPU s", "itemfair is", "Gap", "Notes")
            parts += [_table(header, _samplers(cases, results)), _SAMPLER_NOTES]
        else:
            header = ("Case", "Step", "Wall s", "CPU s", "Peak MB", "itemfair is", "Notes")
            parts.append(_table(header, _timings(cases, results)))
    return "\n\n".join(parts)


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}" if value >= 0.1 else f"{value:.2g}"


def _table(header: Row, rows: Iterable[Row]) -> str:
    padded = [[*row, *[""] * (len(header) - len(row))] for row in (header, ["---"] * len(header), *rows)]
    return "\n".join(f"| {' | '.join(row)} |" for row in padded)


def _setting(results: Results) -> str:
    def seen(name: str, length: int | None = None) -> str:
        values = (each.setting[name][:length] for each in results.values() if each.setting.get(name))
        return "; ".join(dict.fromkeys(values)) or "none"

    lines = [
        f"Measured by `python -m benchmarks` on {seen('date', 10)}, at commit {seen('commit')}.",
        "",
        f"- Hardware: {seen('hardware')}",
        f"- Software: {seen('software')}",
        f"- Peers: {seen('peer')}",
    ]
    if tiny := sum(each.setting["tiny"] for each in results.values()):
        lines.append(f"- **{tiny} of these cases ran with --tiny, and their figures mean nothing.**")
    return "\n".join(lines)


def _targets(results: Results) -> Iterator[Row]:
    for target in targets():
        value, verdict = target.judge(results)
        bound = f"{'at least' if target.at_least else 'at most'} {target.bound:,}{target.unit}"
        measured = value if isinstance(value, str) else _number(value) + target.unit
        yield target.title, bound, measured, "**missed**" if verdict == "missed" else verdict


def _steps(case: Case, results: Results) -> Iterator[tuple[str, Figures, Figures]]:
    """Each step's figures, with ours for the same step if this is a peer. A case cut short ends with its status."""
    attempt, ours = results[case.name], results.get(case.ours) if case.peer else None
    for step, figures in attempt.steps.items():
        yield step, figures, ours.steps.get(step, {}) if ours else {}
    if attempt.status != "done":
        yield "", {"status": attempt.status}, {}


def _samplers(cases: Sequence[Case], results: Results) -> Iterator[Row]:
    for case in cases:
        for step, figures, ours in _steps(case, results):
            sampler = PEERS[case.peer].title if case.peer else "itemfair" + ", whole fit" * (step == "whole fit")
            if "status" in figures:
                yield f"`{case.ours}`", sampler, figures["status"]
                continue
            credited = figures.get("credited_ess", figures["ess"])
            notes = {
                "head start": figures.get("head_start"),
                f"{figures['divergences']} divergent": figures["divergences"],
            }
            yield (
                f"`{case.ours}`",
                sampler,
                f"{figures['chains']} x {figures['draws']:,}",
                _number(figures["cpu"]),
                _number(figures["ess"]) + f", credited {_number(credited)}" * (credited != figures["ess"]),
                _number(figures["rate"]),
                _pace(ours["rate"] / figures["rate"]) if ours else "",
                f"{figures['gap']:.1f}" if case.peer else "",
                ", ".join(note for note, applies in notes.items() if applies),
            )


def _timings(cases: Sequence[Case], results: Results) -> Iterator[Row]:
    for case in cases:
        for step, figures, ours in _steps(case, results):
            label = f"`{case.ours}`", ": ".join(filter(None, [case.peer and PEERS[case.peer].title, step]))
            if "status" in figures:
                yield *label, figures["status"]
                continue
            notes = ["not converged"] * (figures.get("converged") is False)
            if "log_likelihood" in figures:
                notes.append(f"log-likelihood {figures['log_likelihood']:,.1f}")
            yield (
                *label,
                *(_number(figures[name]) for name in ("wall", "cpu", "peak_mb")),
                _pace(figures["wall"] / ours["wall"]) if "wall" in ours else "",
                ", ".join(notes),
            )


def _pace(ratio: float) -> str:
    return f"{_number(ratio)} times as fast" if ratio >= 1 else f"**{_number(1 / ratio)} times as slow**"
