"""The audit of AI scorers, from raw scores."""

from itemfair.audit.auditing import audit_scoring
from itemfair.audit.result import ScoringAudit, ScoringAudits

__all__ = ["ScoringAudit", "ScoringAudits", "audit_scoring"]
