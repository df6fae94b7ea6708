"""Quick fits of rival models, to judge whether a feature is clear and whether it matters."""

from dataclasses import dataclass, replace
from functools import cached_property

from itemfair.models.settings import Testlets
from itemfair.models.specification import Specification
from itemfair.selection.consequences import Change, Comparison
from itemfair.selection.contrast import contrast_of
from itemfair.selection.free_groups import FreeGroups, Point

_PEOPLE_TO_DECIDE, _PEOPLE_TO_ESTIMATE = 10_000, 250_000


@dataclass(frozen=True, eq=False)
class QuickFit:
    """The greatest log-likelihood, and where it is, with some of guessing, skew and random responders free."""

    surface: FreeGroups
    features: tuple[str, ...]
    height: float
    point: Point

    def freeing(self, features: tuple[str, ...]) -> QuickFit:
        return QuickFit(self.surface, features, *self.surface.climb(self.point, features))

    def on_everyone(self) -> QuickFit:
        """The same fit, with estimates from more people than it takes to decide."""
        if len(self.surface.people) == len(self.surface.spec.rows):
            return self
        return replace(self, surface=FreeGroups.of(self.surface.spec, _PEOPLE_TO_ESTIMATE)).freeing(self.features)


class QuickFits:
    """Nothing is fitted until it is asked for."""

    def __init__(self, spec: Specification) -> None:
        self.spec, settings = spec, spec.settings
        # Covariates explain some of ability's shape, whichever option names them.
        covariates = " + ".join(filter(None, [settings.covariates, settings.dif_by])) or None
        # Floors that will be sampled are freed here as found ones are.
        guessing = False if settings.guessing is True else settings.guessing
        self._settings = replace(settings, dif_by=None, covariates=covariates, guessing=guessing)

    @cached_property
    def contrast(self) -> float:
        return contrast_of(self.spec)

    @cached_property
    def plain(self) -> QuickFit:
        """The model as declared, with nothing added."""
        surface = self._surface(self._settings.testlets)
        return QuickFit(surface, (), *surface.climb(surface.start(), ()))

    def with_testlets(self, testlets: Testlets) -> QuickFit:
        surface = self._surface(testlets)
        return QuickFit(surface, (), *surface.climb(self.plain.point | {"loading": surface.start()["loading"]}, ()))

    def change(self, one: QuickFit, other: QuickFit) -> Change | None:
        """None unless groups are all that is compared. Quick fits say nothing of DIF by covariates, or of an LLTM."""
        if not self.spec.grouped.focal or self.spec.dif_by:
            return None
        both = (self._comparison.conclusions(*each.surface.curves(each.point, each.features)) for each in (one, other))
        return self._comparison.change(*both)

    @cached_property
    def _comparison(self) -> Comparison:
        return Comparison(self.spec)

    def _surface(self, testlets: Testlets) -> FreeGroups:
        spec = self.spec.changed(replace(self._settings, testlets=testlets))
        return FreeGroups.of(spec, max(_PEOPLE_TO_DECIDE, len(spec.rows) // 20))
