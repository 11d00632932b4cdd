"""Fairness certificates from equivalence tests on the distance between groups' scores."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fairreport.version import __version__

if TYPE_CHECKING:
    from fairreport import datasets, errors, stats
    from fairreport.api import Audit, Certificate, audit, certify, load
    from fairreport.notebook.panel import Panel, panel
    from fairreport.records.certificate import json_schema
    from fairreport.records.findings import Verdict
    from fairreport.records.policy import Policy

__all__ = [
    "Audit",
    "Certificate",
    "Panel",
    "Policy",
    "Verdict",
    "__version__",
    "audit",
    "certify",
    "datasets",
    "errors",
    "json_schema",
    "load",
    "load_ipython_extension",
    "panel",
    "stats",
]

# Each name is imported on first use, which keeps `import fairreport` and `--help` quick.
_HOMES = {
    **dict.fromkeys(("Audit", "Certificate", "audit", "certify", "load"), "api"),
    **dict.fromkeys(("Panel", "panel"), "notebook.panel"),
    "Policy": "records.policy",
    "Verdict": "records.findings",
    "json_schema": "records.certificate",
}


def load_ipython_extension(shell: Any) -> None:
    """Called by `%load_ext fairreport`, which adds the `%fairreport` magic."""
    from fairreport.notebook.magic import register

    register(shell)


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    if name in __all__:
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)
