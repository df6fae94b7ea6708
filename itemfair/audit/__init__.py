"""Calibration and the audit of an AI scorer, from raw scores."""

from itemfair.audit.calibration import calibrate
from itemfair.audit.result import ScoringAudit
from itemfair.audit.scoring import audit_scoring

__all__ = ["ScoringAudit", "audit_scoring", "calibrate"]
