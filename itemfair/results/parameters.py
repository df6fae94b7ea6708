"""Tables of the items' own parameters, the latent regression and abilities."""

from collections.abc import Iterator
from itertools import compress

import numpy as np
import pandas as pd

from itemfair.errors import InputError
from itemfair.findings import Finding
from itemfair.models.specification import Specification
from itemfair.results.abilities import ability_moments
from itemfair.results.anchors import Anchor
from itemfair.results.flags import noting
from itemfair.results.intervals import summarise
from itemfair.results.keying import keying, keying_findings
from itemfair.results.posterior import Posterior
from itemfair.results.selection_findings import selection_findings
from itemfair.selection.direction import READS_TURNED


def item_table(posterior: Posterior, ci_prob: float) -> pd.DataFrame:
    spec, parts, sampled = posterior.spec, [], _reference(posterior)
    for name in ("discrimination", "easiness", "guessing"):
        if name in sampled:
            part = summarise(sampled[name], name, ci_prob)
            part = part.rename(columns={column: f"{name}_{column}" for column in ("sd", "lower", "upper")})
            parts.append(part[spec.items.n_categories == 2] if name == "guessing" else part)
    table = pd.concat(parts, axis=1).set_axis(spec.data.items)
    if "guessing" in spec.constants:
        table["guessing"] = np.where(spec.items.n_categories == 2, spec.floors, np.nan)
    table["answers"] = pd.array(spec.answers, dtype="Int64")
    reverse, in_group, weak = keying(posterior)
    notes = [
        "negative slope: reversed or miskeyed",
        "negative slope in one group: miskeyed there",
        "weak: its slope is near zero",
        "the reference group never saw it: these are the other groups' values",
    ]
    table["note"] = np.select([reverse, in_group.any(axis=0), weak, ~spec.grouped.reference_saw], notes, "")
    table = table.reindex(pd.Index(spec.grouped.all_items, name="item"))
    reasons = {name: each.reason for each in spec.data.exclusions if each.kind == "item" for name in each.names}
    table = table.fillna({"note": "not estimable: " + pd.Series(reasons, dtype="str")}).reset_index()
    return noting(table, table["item"].isin(spec.data.turned), READS_TURNED)


def threshold_table(posterior: Posterior, ci_prob: float) -> pd.DataFrame:
    spec, sampled = posterior.spec, _reference(posterior)
    item, step = np.nonzero(np.arange(spec.items.n_steps) < spec.items.n_categories[:, None] - 1)
    draws = (sampled["easiness"][..., None] + sampled.get("step", 0.0))[:, :, item, step]
    nobody = _category_counts(spec).sum(axis=0) == 0
    labels = {
        "item": np.array(spec.data.items)[item],
        "score": [spec.data.categories[j][k + 1] for j, k in zip(item, step, strict=True)],
    }
    note = np.where(nobody[item, step] | nobody[item, step + 1], "beside a score that nobody has: set by the prior", "")
    table = pd.concat([pd.DataFrame(labels), summarise(draws, "easiness", ci_prob)], axis=1).assign(note=note)
    return noting(table, table["item"].isin(spec.data.turned), READS_TURNED)


def regression_table(posterior: Posterior, ci_prob: float) -> pd.DataFrame:
    if "regression" not in posterior.sampled:
        raise InputError("This model has no latent regression. Declare it with a formula, such as covariates='age'.")
    terms = pd.DataFrame({"term": posterior.spec.coords["covariate"]})
    return pd.concat([terms, summarise(posterior.sampled["regression"], "estimate", ci_prob)], axis=1)


def ability_table(posterior: Posterior, anchor: Anchor | None) -> pd.DataFrame:
    spec = posterior.spec
    # The more people, the less the model's own uncertainty adds to each person's.
    draws = posterior.spaced(int(np.clip(500_000 // len(spec.data.persons), 10, 1000)))
    means, sds = posterior.row_distribution(draws, anchor)
    ability, sd = ability_moments(spec.likelihood, posterior.grid, [posterior.parameters(s) for s in draws], means, sds)
    groups = pd.Categorical.from_codes(spec.grouped.codes, spec.grouped.labels)
    return pd.DataFrame({"person": spec.data.persons.to_flat_index(), "group": groups, "ability": ability, "sd": sd})


def item_findings(posterior: Posterior) -> Iterator[Finding]:
    """What the data added to the model, possibly miskeyed items, and empty categories."""
    spec = posterior.spec
    counts = _category_counts(spec)
    if posterior.run.get("custom"):
        yield Finding("custom_model", "caution", additions=posterior.run["custom"])
    yield from selection_findings(posterior)
    yield from keying_findings(posterior)
    exists = np.arange(counts.shape[-1]) < spec.items.n_categories[:, None]
    nobody = exists & (counts.sum(axis=0) == 0)
    empty = exists & ~nobody & (counts == 0) & counts.any(axis=2, keepdims=True)
    for groups, where in zip([(), *zip(spec.grouped.labels)], [nobody, *empty], strict=True):
        scores = {spec.data.items[j]: tuple(compress(spec.data.categories[j], where[j])) for j in np.nonzero(where)[0]}
        if scores:
            yield Finding("unused_scores", "note", items=scores, groups=groups, scores=scores)


def _reference(posterior: Posterior) -> dict[str, np.ndarray]:
    """The draws, with a pool's item parameters as the mean of its groups'."""
    if not posterior.spec.grouped.pooled:
        return posterior.sampled | posterior.anchored().stand_ins
    curves = posterior.spec.predictor(posterior.sampled, **posterior.pool)
    slope, moved = curves.slope[:, :, 0], np.asarray(posterior.anchored().reference_mean)[..., None]
    own = {"discrimination": slope, "easiness": curves.intercept[:, :, 0] - slope * moved}
    return posterior.sampled | own | ({"step": curves.step[:, :, 0]} if "step" in posterior.sampled else {})


def _category_counts(spec: Specification) -> np.ndarray:
    """People by group, item and category."""
    size, counts = spec.items.n_steps + 1, []
    for group in range(len(spec.grouped.labels)):
        scores = spec.data.scores[spec.grouped.codes == group]
        counts.append(np.column_stack([(scores == category).sum(axis=0) for category in range(size)]))
    return np.array(counts)
