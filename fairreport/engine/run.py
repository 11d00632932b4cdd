"""An audit with the sections that its policy asks for."""

from fairreport.engine.auditor import Auditor
from fairreport.engine.what_if import score_curve
from fairreport.records.audit import AuditRecord
from fairreport.records.setup import Setup


def full_audit(auditor: Auditor, setup: Setup) -> AuditRecord:
    record = auditor.findings(setup)
    if setup.policy.what_if_repair:
        record = record.model_copy(update={"repair": score_curve(auditor.tally, setup)[0]})
    return record
