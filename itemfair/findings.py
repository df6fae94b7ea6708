"""What an analysis found, as data. `itemfair.report.sentences` puts it into words."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

type Severity = Literal["headline", "caution", "result", "note"]

# The verdicts that the pages on items and on scorers share.
REVIEW = "review"
SLIGHT = "flagged but negligible"
UNKNOWN = "too little data to say"
FAIR = "shown to be fair"
UNTESTED = "not tested"
WHOLE_SET = "review the whole set"


@dataclass(frozen=True, init=False)
class Finding:
    """One thing to tell the reader.

    Attributes
    ----------
    kind : str
        What was found, such as "impact" or "rival_anchors".
    severity : {"headline", "caution", "result", "note"}
        Findings are shown in this order. A caution is something that could change a verdict.
    items : tuple of str
        The items that it is about.
    groups : tuple of str
        Every group whose answers it describes. A comparison has the focal group, then the reference group.
    figures : dict
        Its numbers, which ``finding["name"]`` also reads.

    Examples
    --------
    >>> Finding("impact", groups=["M", "F"], impact=0.2, lower=0.1, upper=0.3, ci_prob=0.95)["impact"]
    0.2
    """

    kind: str
    severity: Severity
    items: tuple[str, ...]
    groups: tuple[str, ...]
    figures: dict[str, Any]

    def __init__(
        self,
        kind: str,
        severity: Severity = "result",
        *,
        items: Iterable[object] = (),
        groups: Iterable[object] = (),
        **figures: Any,
    ) -> None:
        names = {"items": tuple(map(str, items)), "groups": tuple(map(str, groups))}
        vars(self).update(kind=kind, severity=severity, **names, figures=figures)

    def __getitem__(self, name: str) -> Any:
        return self.figures[name]

    def but(self, **changes: Any) -> Finding:
        """A copy with other items, groups, severity or figures."""
        own: dict[str, Any] = {"severity": self.severity, "items": self.items, "groups": self.groups}
        return Finding(self.kind, **own | self.figures | changes)
