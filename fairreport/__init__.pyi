from . import datasets, delivery, errors, repair, stats
from .api import audit, audit_stages, certify, load
from .notebook.magic import load_ipython_extension
from .notebook.panel.widget import Panel, panel
from .records.findings import Verdict
from .records.loading import json_schema
from .results import Audit, Certificate
from .review.drivers.explain import Explanation, explain
from .review.models.compare import ModelComparison, compare
from .review.monitor.monitor import Monitor, monitor
from .review.plan.plan import Outlook, plan
from .review.scan.scan import Scan, scan
from .review.scorer import scorer
from .review.trend.trend import Trend, trend
from .settings.policy import Policy
from .version import __version__

__all__ = [
    "Audit",
    "Certificate",
    "Explanation",
    "ModelComparison",
    "Monitor",
    "Outlook",
    "Panel",
    "Policy",
    "Scan",
    "Trend",
    "Verdict",
    "__version__",
    "audit",
    "audit_stages",
    "certify",
    "compare",
    "datasets",
    "delivery",
    "errors",
    "explain",
    "json_schema",
    "load",
    "load_ipython_extension",
    "monitor",
    "panel",
    "plan",
    "repair",
    "scan",
    "scorer",
    "stats",
    "trend",
]
