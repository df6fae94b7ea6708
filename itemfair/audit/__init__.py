"""The audit of an AI scorer, from raw scores."""

from itemfair.audit.auditing import audit_scoring
from itemfair.audit.result import ScoringAudit

__all__ = ["ScoringAudit", "audit_scoring"]
