"""Time itemfair beside its peers, and print Markdown tables of all that the results file holds."""

import argparse
import sys
import time
from fnmatch import fnmatchcase
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed import results
from benchmarks.speed.cases import CASES, SUITES, Case
from benchmarks.speed.measuring import ROOT, Run
from benchmarks.speed.running import attempt
from benchmarks.speed.tables import render


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "names",
        nargs="*",
        metavar="SUITE or CASE",
        help=f"{', '.join(SUITES)}, or a case's name or glob, such as 'ess-verbal*'; by default targets and features",
    )
    parser.add_argument("--peers", type=Path, default=ROOT / ".tools" / "peers", metavar="DIR", help="where they are")
    parser.add_argument("--out", type=Path, metavar="FILE", help="results/speed.jsonl, or with --tiny tiny.jsonl")
    parser.add_argument("--list", action="store_true", help="list the cases with their costs, and run none")
    parser.add_argument("--tables", action="store_true", help="print the tables, and run none")
    parser.add_argument("--resume", action="store_true", help="skip the cases that FILE has finished")
    parser.add_argument("--no-peers", action="store_true", help="run only itemfair's cases")
    parser.add_argument("--tiny", action="store_true", help="shrink the data: tries each case, and fills the caches")
    options = parser.parse_intermixed_args()
    options.out = options.out or ROOT / "results" / ("tiny.jsonl" if options.tiny else "speed.jsonl")

    chosen: dict[str, Case] = {}
    for name in options.names or SUITES[: None if options.list else 2]:
        found = {key: case for key, case in CASES.items() if case.suite == name or fnmatchcase(key, name)}
        if not found:
            parser.error(f"there is no suite or case {name!r}; see --list")
        chosen |= found
    earlier = results.load(options.out) if options.resume else {}
    finished = {
        name for name, each in earlier.items() if each.status == "done" and each.setting["tiny"] <= options.tiny
    }
    cases = [case for case in chosen.values() if case.name not in finished and not (case.peer and options.no_peers)]
    if options.list:
        _list(cases)
        return 0
    statuses = [] if options.tables else _run(cases, options.out, options.peers, options.tiny)
    print(render(results.load(options.out)))
    return int("failed" in statuses)


def _list(cases: list[Case]) -> None:
    print(f"{'case':44}{'suite':10}{'about':>7}{'limit':>8}")
    for case in cases:
        print(f"{case.name:44}{case.suite:10}{case.cost:5} s{case.limit:6} s")
    for suite in SUITES:
        if costs := [case.cost for case in cases if case.suite == suite]:
            print(f"{suite}: {len(costs)} cases, about {sum(costs) / 60:.0f} minutes")


def _run(cases: list[Case], out: Path, peers: Path, tiny: bool) -> list[str]:
    out.parent.mkdir(parents=True, exist_ok=True)
    statuses = []
    with TemporaryDirectory(prefix="itemfair-benchmarks-") as folder:
        for number, case in enumerate(cases, 1):
            print(f"[{number}/{len(cases)}] {case.name}: ", end="", file=sys.stderr, flush=True)
            began = time.perf_counter()
            statuses.append(attempt(case, Run(case.name, Path(folder), peers.absolute(), out.absolute(), tiny)))
            print(f"{statuses[-1]} ({time.perf_counter() - began:.0f} s)", file=sys.stderr)
    return statuses


if __name__ == "__main__":
    sys.exit(main())
