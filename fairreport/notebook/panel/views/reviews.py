"""The views of the reviews. Each runs when first opened, and after a change only on a click."""

from dataclasses import replace
from pathlib import PurePath
from typing import NamedTuple

from markupsafe import Markup

from fairreport.api import load
from fairreport.notebook.panel.fields import Field
from fairreport.notebook.panel.list_fields import name_options
from fairreport.notebook.panel.notices import catch_errors
from fairreport.notebook.panel.rendering import Renderer
from fairreport.notebook.panel.review_columns import (
    PROPOSALS,
    amount_columns,
    numeric_columns,
    unused_columns,
)
from fairreport.notebook.panel.review_runs import (
    NEXT_TREND_FILE,
    PREVIOUS_FILE,
    TREND_FILES,
    added_audit_title,
    certified_reviews,
    review_key,
    review_result,
    review_settings,
)
from fairreport.notebook.panel.state import Action, PanelState, Request
from fairreport.report.wording.words import badge, safe_text
from fairreport.review.record import Review
from fairreport.review.sections import review_sections

_NO_COLUMN = {"trend.over": None, "trend.every": None}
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


class Words(NamedTuple):
    """What a review's view says of itself."""

    purpose: str
    needs: str
    """What to do while it has no answer."""
    button: str


WORDS = {
    "compare": Words(
        "Would another model narrow the gap, and stay as accurate?",
        "Tick the other models’ scores below, and compare them.",
        "Compare the models",
    ),
    "explain": Words(
        "Which features does the gap in scores come from?",
        "Tick the columns of each feature’s contribution below, and split the gap.",
        "Split the gap",
    ),
    "trend": Words(
        "Has the gap widened or narrowed over time?",
        "Choose a column of periods or earlier certificates below, and follow the gap.",
        "Follow the gap",
    ),
    "scan": Words(
        "Is any smaller group treated worse than the overall result shows?",
        "Tick any further columns below, and search the subgroups.",
        "Search the subgroups",
    ),
    "monitor": Words(
        "Did a gap open or grow on some date, by enough to raise an alarm?",
        "Choose the column of dates below, and look for alarms.",
        "Look for alarms",
    ),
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


def _open_with_proposal(state: PanelState, call: str) -> bool:
    """Propose a review's columns once, and tell whether it is to run without a click.

    Once the user changes them it waits, or each tick on the way would count as a verdict seen.
    """
    mark = f"opened.{call}"
    if mark not in state.values:
        proposed = None if review_settings(state, call) else PROPOSALS[call](state)
        state.put({f"{call}.{name}": value for name, value in (proposed or {}).items()})
        state.put({mark: proposed is not None and repr(review_settings(state, call))})
    return bool(state.values[mark] == repr(review_settings(state, call)))


def draw(call: str, renderer: Renderer, state: PanelState) -> Markup:
    asked = [field for field in fields_of(call) if field in _REVIEW_FIELDS and field.applies(state)]
    ticks, lone = None, "" in state.records
    starts = lone and _open_with_proposal(state, call)
    if call == "scan":
        asked = [replace(field, options=name_options(unused_columns(state))) for field in asked]
    elif asked[0].shape == "checks":
        ticks = replace(asked.pop(0), options=name_options(numeric_columns(state)))
    blocks, adds = [], ""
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
        words=WORDS[call],
        starts=starts,
        certify=Field(f"{call}.certify", "Put it on the certificate", adds, "switch"),
        blocks=blocks,
        since=since,
    )


def _run(state: PanelState, request: Request) -> None:
    review_result(state, request.name)


def _tick_all(state: PanelState, request: Request) -> None:
    state.change(**{request.name: amount_columns(state)})


def add_trend_file(state: PanelState, path: str) -> None:
    """Check that a file is a certificate, and add it to those of the trend."""
    load(path)
    paths = [*dict.fromkeys([*state.values.get(TREND_FILES, ()), path])]
    state.change(**{TREND_FILES: paths, NEXT_TREND_FILE: None, **_NO_COLUMN})


def _remove_file(state: PanelState, request: Request) -> None:
    left = [path for path in state.values.get(TREND_FILES, ()) if path != request.value]
    state.change(**{TREND_FILES: left})


ACTIONS: dict[str, Action] = {"review": _run, "tick_all": _tick_all, "remove_earlier": _remove_file}
