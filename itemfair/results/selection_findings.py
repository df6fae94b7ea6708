"""What the selection did to the answers and to the model, as findings."""

from collections.abc import Iterator

from itemfair.findings import Finding
from itemfair.results.posterior import Posterior

_NOTABLE_SHARE = 0.01
_DOUBT_MATTERS = 0.5  # of impact's SD


def selection_findings(posterior: Posterior) -> Iterator[Finding]:
    spec, selection = posterior.spec, posterior.spec.selection
    yield from selection.direction.findings(turned=bool(selection.turned))
    if "guessing" in selection.added:
        floors = spec.floors[spec.items.n_categories == 2]
        yield Finding("guessing_added", "note", lowest=floors.min(), highest=floors.max())
    if "skew" in selection.added:
        yield Finding("skew_added", "note")
    if "random_share" in spec.variables:
        for group, share in zip(spec.grouped.labels, posterior.sampled["random_share"].mean(axis=(0, 1)), strict=True):
            if share > _NOTABLE_SHARE and spec.grouped.sizes[group]:
                yield Finding("random_responders", "note", groups=[group], share=float(share))
    for name, own in spec.testlets.items() if "testlets" in selection.added else ():
        yield Finding("testlets_added", "note", items=own, testlet=name)
    yield from _doubts(posterior)


def _doubts(posterior: Posterior) -> Iterator[Finding]:
    """The groups whose impact a model that suits the data about as well would move."""
    grouped, doubt = posterior.spec.grouped, posterior.spec.selection.doubt
    if not doubt:
        return
    errors = posterior.ability_distribution()[0][..., 1:].std(axis=(0, 1))
    for focal, error in zip(grouped.focal, errors, strict=True):
        if (moves := doubt["moves"].get(focal, 0.0)) > _DOUBT_MATTERS * error:
            groups = focal, grouped.reference
            yield Finding("model_in_doubt", "caution", groups=groups, rival=tuple(doubt["features"]), moves=moves)
