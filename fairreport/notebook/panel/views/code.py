"""The Python that repeats the audit, and that stops if it is given other data."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from IPython.core.getipython import get_ipython
from markupsafe import Markup

from fairreport.notebook.panel.rendering import Renderer
from fairreport.notebook.panel.review_runs import (
    REVIEW_CALLS,
    arrange_for_certify,
    certified_reviews,
    review_keywords,
    trend_particulars,
)
from fairreport.notebook.panel.sources import EXAMPLE
from fairreport.notebook.panel.state import PanelState
from fairreport.notebook.panel.views import signing
from fairreport.records.audit import AuditRecord
from fairreport.settings.setup import Setup

_VARIABLES = {call: call for call in REVIEW_CALLS} | {"compare": "models", "explain": "drivers"}
_TEMPORARY = "# A temporary copy, which lasts as long as the panel. Name your own file instead.\n"


def stated_setup(audits: Sequence[AuditRecord]) -> Setup:
    """Recover the settings behind a lone audit, or behind the audits of all stages."""
    first = audits[0]
    staged = len(audits) == len(first.columns.audited_stages) > 1
    return Setup(
        first.policy,
        first.columns.replace(decision=None) if staged else first.columns,
        first.reading,
    )


def draw(renderer: Renderer, state: PanelState) -> Markup:
    return renderer.template("code", code=_script(state))


def _script(state: PanelState) -> str:
    """Write the program that repeats the audit, its reviews and its certificate."""
    records = list(state.records.values())
    setup = stated_setup(records)
    data, reading = _data_statement(state, setup.reading.changed())
    call, first = "audit = fr.audit", "audit"
    if len(records) > 1:
        call, first = "audit = fr.audit_stages", f"audit[{next(iter(state.records))!r}]"
    calls = certified_reviews(state)
    held = "audit"
    if calls:
        parts = arrange_for_certify(state, held, {call: _VARIABLES[call] for call in calls})
        held = f"[{', '.join(parts)}]"
        if isinstance(parts, dict):
            held = f"{{{', '.join(f'{title!r}: {name}' for title, name in parts.items())}}}"
    steps = [f"{_VARIABLES[call]} = {_review_call(state, call, reading)}\n" for call in calls]
    steps.append(f"certificate = fr.certify({_format_arguments(state.particulars(), held)})\n")
    return (
        f"import fairreport as fr\n\n{data}\n"
        f"policy = fr.Policy({_format_arguments(setup.policy.changed())})\n"
        f"{call}(\n    data,{_format_arguments({**setup.columns.changed(), **reading})}"
        "    policy=policy,\n)\n"
        f"digest = {records[0].digest!r}\n"
        f"assert {first}.digest == digest, 'These are not the data that the panel audited.'\n"
        + "".join(
            _TEMPORARY * (state.temp_folder.strip_folder(step) != step) + step for step in steps
        )
        + f"certificate.save({signing.file_name(state.values.get('system'), '.pdf')!r})\n"
    )


def _review_call(state: PanelState, call: str, reading: dict[str, Any]) -> str:
    keywords = review_keywords(state, call)
    if files := keywords.get("files"):
        latest = "fr.certify(audit, system={system!r}, period={period!r})".format(
            **trend_particulars(state)
        )
        return f"fr.trend([*{files!r}, {latest}]{', audit=1' * bool(keywords['audit'])})"
    return f"fr.{call}({_format_arguments(reading | keywords, 'data', 'policy=policy')})"


def _data_statement(state: PanelState, reading: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """Write the line that defines `data`, and return the reading options that it needs."""
    assert state.loaded and state.table
    source, table = state.loaded.source, state.table
    if source.key == EXAMPLE:
        return "data = fr.datasets.load_adult()", reading
    if source.path:
        return f"{_TEMPORARY * source.uploaded}data = {str(source.path)!r}", reading
    shell = get_ipython()
    for name, value in shell.user_ns.items() if shell else ():
        if value is source.data and not name.startswith("_"):
            return f"data = {name}", reading
    if table.row_name is None:
        return "data = ...  # Put your frame here. It is too large to copy.", reading
    copied: tuple[object, Path] | None = state.view_data.get("copy")
    if copied is None or copied[0] is not table:
        copied = state.view_data["copy"] = table, state.temp_folder.new_path("data.parquet")
        table.frame().write_parquet(copied[1])
    # The copy holds the rows and names as they were read.
    kept = {
        k: v
        for k, v in reading.items()
        if k in ("where", "bands", "unbanded", "max_groups", "decimal")
    }
    return f"{_TEMPORARY}data = {str(copied[1])!r}", kept


def _format_arguments(settings: dict[str, Any], *first: str) -> str:
    lines = [*first, *(f"{name}={value!r}" for name, value in settings.items())]
    return "".join(f"\n    {line}," for line in lines) + "\n" * bool(lines)
