"""The results file: a JSON object a line. An attempt at a case opens with its setting and replaces earlier ones."""

import json
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.speed.measuring import Figures


@dataclass
class Attempt:
    setting: Figures
    steps: dict[str, Figures] = field(default_factory=dict)
    status: str = "interrupted"  # or "done", "failed", "over N s", "not run: ..."


type Results = dict[str, Attempt]


def load(path: Path) -> Results:
    results: Results = {}
    for line in path.read_text().splitlines() if path.exists() else ():
        record = json.loads(line)
        case, step = record.pop("case"), record.pop("step")
        if "setting" in record:
            results[case] = Attempt(record["setting"])
        elif step is None:
            results[case].status = record["status"]
        else:
            results[case].steps[step] = record
    return results
