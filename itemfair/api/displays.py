"""Results that print as sentences."""

from dataclasses import dataclass

from itemfair.findings import Finding
from itemfair.report.layout import as_text
from itemfair.report.sentences import say
from itemfair.report.wording import Words
from itemfair.results.explanation import Regressions
from itemfair.results.whole_test import TotalGap


@dataclass(frozen=True, eq=False, repr=False)
class WholeTest(TotalGap):
    __doc__ = TotalGap.__doc__
    words: Words

    @property
    def notes(self) -> tuple[str, ...]:
        """What limits these figures."""
        return tuple(say(each, self.words) for each in self.findings if each.severity != "result")

    def sentences(self, focal: str) -> list[str]:
        """One focal group's gap on average, at the cut, and without the flagged items."""
        own = [each for each in self.findings if each.severity == "result" and each.groups[0] == focal]
        return [say(each, self.words) for each in own]

    def __repr__(self) -> str:
        return as_text([*_warning(self.overall["converged"].all()), *self.findings], self.words)


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(Regressions):
    __doc__ = Regressions.__doc__
    words: Words

    def __repr__(self) -> str:
        return as_text([*_warning(self.converged), *self.findings()], self.words)


def _warning(converged: object) -> list[Finding]:
    return [] if converged else [Finding("not_converged", "caution", problems=())]
