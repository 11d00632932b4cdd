"""The views of the reviews. Each runs on a click, since it may take many audits."""

from dataclasses import replace
from pathlib import PurePath

from markupsafe import Markup

from fairreport.api import load
from fairreport.notebook.panel import list_fields
from fairreport.notebook.panel.fields import Field, Options
from fairreport.notebook.panel.notices import catch_errors
from fairreport.notebook.panel.rendering import Renderer
from fairreport.notebook.panel.review_runs import (
    NEXT_TREND_FILE,
    PREVIOUS_FILE,
    TREND_FILES,
    added_audit_title,
    certified_reviews,
    review_key,
    review_result,
)
from fairreport.notebook.panel.state import Action, PanelState, Request
from fairreport.report.wording.words import badge, safe_text
from fairreport.review.record import Review
from fairreport.review.sections import review_sections
from fairreport.tables.numbers import looks_like_number

_ROWS_SEEN = 1000
_LENGTHS = [(length, f"By {length}") for length in ("day", "week", "month", "quarter", "year")]
_REVIEW_FIELDS = (
    Field("compare.scores", "Candidates", "Other models’ scores of the same people.", "checks"),
    Field("compare.max_auc_loss", "Most AUC to lose", blank="0.01"),
    Field("compare.equal_rates", "Select as many people with each model", shape="switch"),
    Field("compare.shared_rows", "Only the rows that every model scored", shape="switch"),
    Field(
        "explain.contributions",
        "Contributions",
        "A column for each feature, such as SHAP values.",
        "checks",
    ),
    Field("scan.further", "Also search by", "Other protected columns, such as age.", "checks"),
    Field("scan.context", "Also search within", "Columns such as product or region.", "checks"),
    Field("monitor.over", "Column of dates", shape="column"),
    Field("monitor.every", "Look", shape="choice", options=_LENGTHS[:3], default="day"),
    Field(
        "monitor.baseline",
        "Baseline",
        "Its last date, or its number of periods.",
        blank="Automatic",
    ),
    Field(
        "monitor.horizon",
        "Horizon",
        "The periods that share the risk of a false alarm.",
        blank="A year",
    ),
    Field("trend.over", "Column of periods", shape="column"),
    Field(
        "trend.every",
        "Gather its dates",
        shape="choice",
        options=[(None, "No, it names the periods"), *_LENGTHS],
    ),
    Field(
        NEXT_TREND_FILE,
        "Or earlier certificates",
        "One at a time. This audit then follows them.",
        "file",
    ),
    Field(
        "trend.first_audit",
        "Follow each certificate’s first audit",
        shape="switch",
        applies=lambda state: TREND_FILES in state.values,
    ),
)
_PREVIOUS = Field(
    PREVIOUS_FILE, "Last certificate", "The new one then says what has changed since.", "file"
)
_BUTTONS = {
    "compare": "Compare the models",
    "explain": "Split the gap",
    "trend": "Follow the gap",
    "scan": "Search the subgroups",
    "monitor": "Look for alarms",
}


def fields_of(call: str) -> list[Field]:
    """Return the fields of one review, by the name of its call."""
    return [field for field in (*_REVIEW_FIELDS, _PREVIOUS) if field.name.startswith(f"{call}.")]


def is_lone(state: PanelState) -> bool:
    """Tell whether the verdict on show is that of a lone audit, and not of stages."""
    return "" in state.audits


def has_scores(state: PanelState) -> object:
    """Tell whether the verdict on show is that of a lone audit of scores."""
    return is_lone(state) and state.record.scale


def _unused_columns(state: PanelState) -> Options:
    """List the columns without a role."""
    assert state.loaded
    table = state.loaded.checked_table()
    taken = set(map(table.position, state.record.columns.names))
    options = enumerate(list_fields.column_options(state))
    return [option for position, option in options if position not in taken]


def _unused_numeric_columns(state: PanelState) -> Options:
    """List the numeric columns without a role, which may be scores or contributions."""
    assert state.loaded
    table = state.loaded.checked_table()
    head = table.preview(_ROWS_SEEN)
    numeric = [
        column.dtype.is_numeric() or any(looks_like_number(str(cell)) for cell in column)
        for column in head
    ]
    return [option for option in _unused_columns(state) if numeric[table.position(option[0])]]


def draw(call: str, renderer: Renderer, state: PanelState) -> Markup:
    asked = [field for field in fields_of(call) if field in _REVIEW_FIELDS and field.applies(state)]
    ticks = None
    if call == "scan":
        asked = [replace(field, options=_unused_columns(state)) for field in asked]
    elif asked[0].shape == "checks":
        ticks = replace(asked.pop(0), options=_unused_numeric_columns(state))
    blocks, lone, adds = [], "" in state.records, ""
    if call in certified_reviews(state) or state.is_cached(review_key(state, call)):
        with catch_errors(lambda notice: renderer.unplaced.update({call: notice})):
            reviewed = review_result(state, call)
            blocks = [*review_sections(reviewed.audit.record, reviewed.review)[0].blocks]
            if title := added_audit_title(state, call):
                verdict = badge(reviewed.audit.verdict).word
                adds = (
                    f"That adds the audit “{safe_text(title)}” ({verdict}). The certificate "
                    "takes the worst verdict of its audits."
                )
    record = state.certificate.record if state.certificate and call == "trend" else None
    held = zip(record.audits, record.reviews, strict=True) if record else ()
    since = [
        section
        for audit, review in held
        if lone or audit == state.record
        for section in review_sections(audit, Review(previous=review.previous))
    ]
    return renderer.template(
        "reviews",
        call=call,
        lone=lone,
        ticks=ticks,
        asked=asked,
        files={path: PurePath(path).name for path in state.values.get(TREND_FILES, ())},
        button=_BUTTONS[call],
        certify=Field(f"{call}.certify", "Put it on the certificate", adds, "switch"),
        blocks=blocks,
        since=since,
    )


def _run(state: PanelState, request: Request) -> None:
    review_result(state, request.name)


def _tick_all(state: PanelState, request: Request) -> None:
    """Tick the numeric columns, apart from those that look like IDs or a yes or no."""
    assert state.table
    head = state.table.preview(_ROWS_SEEN)

    def is_amount(name: str) -> bool:
        assert state.table
        cells = head.to_series(state.table.position(name)).cast(str).str.strip_chars().drop_nulls()
        is_whole = cells.str.contains(r"^\d+(\.0+)?$").all()
        return not (is_whole and cells.n_unique() in (2, len(cells)))

    ticked = [name for name, _ in _unused_numeric_columns(state) if is_amount(name)]
    state.change(**{request.name: ticked})


def add_trend_file(state: PanelState, path: str) -> None:
    """Check that a file is a certificate, and add it to those of the trend."""
    load(path)
    paths = [*dict.fromkeys([*state.values.get(TREND_FILES, ()), path])]
    state.change(**{TREND_FILES: paths, NEXT_TREND_FILE: None})


def _remove_file(state: PanelState, request: Request) -> None:
    left = [path for path in state.values.get(TREND_FILES, ()) if path != request.value]
    state.change(**{TREND_FILES: left})


ACTIONS: dict[str, Action] = {"review": _run, "tick_all": _tick_all, "remove_earlier": _remove_file}
