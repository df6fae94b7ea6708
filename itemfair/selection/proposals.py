"""Proposed scales as a finding, in a form that `scales=` and `--scales` read back."""

from collections.abc import Sequence
from itertools import groupby, takewhile

from itemfair.findings import Finding
from itemfair.selection.structure import Structure


def trait_findings(structure: Structure, all_items: Sequence[str]) -> list[Finding]:
    """A caution if there are several traits. `all_items` is every item that was read, in order."""
    if not structure.scales:
        return []
    names = [_shared_start(scale).strip(" _-.=") for scale in structure.scales]
    if not all(names) or len(set(names)) < len(names) or any("=" in name for name in names):
        names = [f"scale{k}" for k in range(1, len(names) + 1)]
    scale_of = {item: name for name, scale in zip(names, structure.scales, strict=True) for item in scale}
    # An item that was left out needs a scale all the same, and any will do.
    placed = [names[0]]
    for item in all_items:
        placed.append(scale_of.get(item, placed[-1]))
    patterns: dict[str, list[str]] = {name: [] for name in names}
    for name, pairs in groupby(zip(placed[1:], all_items, strict=True), key=lambda pair: pair[0]):
        run = [item for _, item in pairs]
        patterns[name] += [f"{run[0]}:{run[-1]}"] if len(run) > 2 and ":" not in run[0] + run[-1] else run
    return [
        Finding("several_traits", "caution", scales=dict(zip(names, structure.scales, strict=True)), patterns=patterns)
    ]


def _shared_start(names: Sequence[str]) -> str:
    return "".join(same[0] for same in takewhile(lambda letters: len(set(letters)) == 1, zip(*names, strict=False)))
