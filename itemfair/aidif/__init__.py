"""Robust DIF and tests of AI scoring bias on item calibrations, under the names of the R package aiDIF."""

from itemfair.aidif.analysis import AIDIF, Summary, anchor_weights, fit_aidif
from itemfair.aidif.calibration import Calibration
from itemfair.aidif.convert import AIDIFData, as_aidif, cross_covariance, read_ai_scored
from itemfair.aidif.effects import ai_effect_summary
from itemfair.aidif.examples import make_aidif_eg, simulate_aidif_data
from itemfair.aidif.scaling import RobustScale, estimate_robust_scale
from itemfair.aidif.scoring_bias import scoring_bias_test

__all__ = [
    "AIDIF",
    "AIDIFData",
    "Calibration",
    "RobustScale",
    "Summary",
    "ai_effect_summary",
    "anchor_weights",
    "as_aidif",
    "cross_covariance",
    "estimate_robust_scale",
    "fit_aidif",
    "make_aidif_eg",
    "read_ai_scored",
    "scoring_bias_test",
    "simulate_aidif_data",
]
