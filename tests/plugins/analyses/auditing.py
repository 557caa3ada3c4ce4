"""Runs one analysis, and reads its section as a user would."""

import auditkit
from auditkit.results.formatting import Formatter

ROLES = {"maker": "maker", "decision": "decision", "outcome": "outcome", "score": "score"}


def run(source, analysis, **settings):
    defaults = ROLES | {"outcome_affected": False, "analysis": analysis}
    if "preset" not in settings:
        defaults["criterion"] = "matched_workload"
    return auditkit.audit(source, **defaults | settings)


def section(result, component):
    (found,) = (s for s in result.results.sections if s.component == component)
    return found


def said(result, component):
    """The section's findings as sentences, or its reason."""
    found = section(result, component)
    sentences = [Formatter().sentence(f.text, f.values) for f in found.findings]
    return " ".join(sentences) or found.reason


def shown(result, name):
    """A table that may not be exported."""
    return next(table for _, table in result.results.tables() if table.name == name).to_frame()
