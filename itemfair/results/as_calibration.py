"""A posterior, restated as two groups' item parameters with their covariance."""

from typing import Any

import numpy as np

from itemfair.data.names import find, listing
from itemfair.errors import InputError
from itemfair.models.settings import LOGITS_PER_PROBIT
from itemfair.results.posterior import Posterior


def to_calibration(posterior: Posterior, focal: str | None) -> dict[str, Any]:
    """Posterior means and covariances in logits, with ability standardised in each group, so no anchor is involved."""
    spec, grouped = posterior.spec, posterior.spec.grouped
    if spec.settings.dif is None or spec.settings.guessing or spec.covariate_design:
        raise InputError(
            "Only a DIF model with neither guessing nor covariates can be restated as a calibration. "
            "Fit one with guessing=False."
        )
    if focal is None and len(grouped.focal) > 1:
        raise InputError(f"Name the focal group: one of {listing(grouped.focal)}.")
    group = 1 if focal is None else 1 + grouped.focal.index(find(focal, grouped.focal, "focal group"))
    parameters = posterior.parameters(posterior.spaced(posterior.n_draws))
    intercept = parameters.intercept.cumsum(axis=-1) if spec.settings.ordinal == "gpcm" else parameters.intercept
    seen = grouped.linked[group - 1]
    draws = np.concatenate([parameters.slope[..., None], intercept], axis=-1)[:, [0, group]][:, :, seen]
    draws *= LOGITS_PER_PROBIT / spec.settings.unit
    exists = np.arange(draws.shape[-1]) < spec.items.n_categories[seen, None]
    means, size = np.where(exists, draws.mean(axis=0), None), exists.sum()  # type: ignore[call-overload]
    covariance = np.cov(draws[:, :, exists].reshape(len(draws), -1).T)
    names = ["a1", *(f"d{step}" for step in range(1, draws.shape[-1]))]
    items = {"item": np.array(spec.data.items)[seen].tolist()}
    return {
        "groups": {"group.1": grouped.reference, "group.2": grouped.labels[group]},
        "est": {f"group.{g + 1}": items | dict(zip(names, means[g].T.tolist(), strict=True)) for g in (0, 1)},
        "var.cov": {"group.1": covariance[:size, :size].tolist(), "group.2": covariance[size:, size:].tolist()},
        "gpcm": [spec.data.items[j] for j in np.flatnonzero(seen) if spec.items.families[j] == "gpcm"],
        "between.cov": covariance[:size, size:].tolist(),
    }
