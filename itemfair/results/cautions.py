"""What should be read beside a comparison's figures: doubt about the link, and speed as a cause of DIF."""

from collections.abc import Iterator

import numpy as np

from itemfair.findings import Finding
from itemfair.results.posterior import pooled
from itemfair.results.score_gaps import ScoreGaps, score_gaps

_THIN = 7  # common items. With so few, their spread cannot be learnt, and one unfair item moves the link.
_LINK_MATTERS = 0.5  # of impact's SD
_SLOWER, _CLEARLY = 0.03, 4.0  # the difference in the share who did not reach an item, and in its standard errors


def link_findings(gaps: ScoreGaps) -> Iterator[Finding]:
    posterior, grouped = gaps.posterior, gaps.posterior.spec.grouped
    anchored = posterior.anchored(gaps.anchor)
    named = np.isin(grouped.data.items, gaps.anchor) if isinstance(gaps.anchor, tuple) else True
    for level, focal in enumerate(grouped.focal):
        groups, common = (focal, grouped.reference), grouped.linked[level] & named
        if common.sum() <= _THIN:
            yield Finding("thin_link", "caution", items=np.array(grouped.data.items)[common], groups=groups)
        if anchored.link_error[focal] > _LINK_MATTERS * pooled(anchored.values["impact"])[:, level].std():
            yield Finding("link_doubt", "note", groups=groups, link_error=anchored.link_error[focal])
        if focal in anchored.doubts:
            camps = (score_gaps(posterior, gaps.anchor, gaps.ci_prob, gaps.fdr, camp) for camp in (0, 1))
            totals = [each.totals[:, level, 0] for each in camps]
            if abs(totals[0].mean() - totals[1].mean()) > 2 * max(each.std() for each in totals):
                impacts = [posterior.anchored(gaps.anchor, camp).values["impact"][..., level].mean() for camp in (0, 1)]
                figures = {"gaps": [float(each.mean()) for each in totals], "impacts": list(map(float, impacts))}
                yield Finding("anchors_disagree", "caution", groups=groups, **figures)


def speed_findings(gaps: ScoreGaps) -> Iterator[Finding]:
    """Flagged items that count against the group that more often did not get as far, and was scored on them anyway."""
    grouped, data = gaps.posterior.spec.grouped, gaps.posterior.spec.data
    if (
        not gaps.dropped.any()
        or not (scored := data.unreached[:, gaps.dropped] & (data.scores[:, gaps.dropped] >= 0)).any()
    ):
        return
    items, sizes = np.array(data.items)[gaps.dropped], grouped.sizes.to_numpy(float, copy=True)
    shares = (
        np.array([np.bincount(grouped.codes, each, len(sizes)) for each in scored.T]).T / np.maximum(sizes, 1)[:, None]
    )
    if grouped.pooled:
        shares[0], sizes[0] = shares[1:].mean(axis=0), sizes.sum()
    variances = shares * (1 - shares) / sizes[:, None]
    for group, focal in enumerate(grouped.focal, 1):
        flags = gaps.flags[gaps.flags["focal"] == focal].set_index("item").loc[items]
        more = shares[group] - shares[0]
        slower = np.abs(more) > np.maximum(_SLOWER, _CLEARLY * np.sqrt(variances[group] + variances[0]))
        caused = slower & flags["flagged"].fillna(False).to_numpy(bool) & (flags["dif"].to_numpy() * more > 0)
        if caused.any():
            worst = np.abs(more * caused).argmax()
            figures = {"focal_share": shares[group, worst], "reference_share": shares[0, worst]}
            yield Finding("speed", "caution", items=items[caused], groups=(focal, grouped.reference), **figures)
