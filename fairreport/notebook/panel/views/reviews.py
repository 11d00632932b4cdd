"""Other models, the drivers and the trend. Each runs on a click, since it may take many audits."""

from dataclasses import replace
from pathlib import PurePath

from markupsafe import Markup

from fairreport.notebook.panel import list_fields, state
from fairreport.notebook.panel.drawing import Pen
from fairreport.notebook.panel.fields import Field, Options
from fairreport.notebook.panel.notices import caught
from fairreport.notebook.panel.state import Action, Request, Workbench
from fairreport.report.wording.words import badge, shown
from fairreport.review.record import Review
from fairreport.review.sections import review_sections
from fairreport.tables.numbers import looks_like_number

_LENGTHS = (
    (None, "No, it names the periods"),
    ("month", "By month"),
    ("quarter", "By quarter"),
    ("year", "By year"),
)
_ASKED = (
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
    Field("trend.over", "Column of periods", shape="column"),
    Field("trend.every", "Gather its dates", shape="choice", options=_LENGTHS),
    Field(
        state.NEXT_FILE,
        "Or earlier certificates",
        "One at a time. This audit then follows them.",
        "file",
    ),
    Field(
        "trend.first_audit",
        "Follow each certificate’s first audit",
        shape="switch",
        applies=lambda bench: state.FILES in bench.values,
    ),
)
_PREVIOUS = Field(
    state.PREVIOUS, "Last certificate", "The new one then says what has changed since.", "file"
)
_BUTTONS = {"compare": "Compare the models", "explain": "Split the gap", "trend": "Follow the gap"}


def fields_of(call: str) -> list[Field]:
    return [field for field in (*_ASKED, _PREVIOUS) if field.name.startswith(f"{call}.")]


def has_scores(bench: Workbench) -> object:
    return "" in bench.audits and bench.record.scale


def _unused(bench: Workbench) -> Options:
    """Those without a role. A column of names or dates is no score and no contribution."""
    assert bench.table
    taken, head = (
        set(map(bench.table.position, bench.record.columns.names)),
        bench.table.preview(50),
    )
    numeric = [
        column.dtype.is_numeric() or any(looks_like_number(str(cell)) for cell in column)
        for column in head
    ]
    return [
        option
        for position, option in enumerate(list_fields.columns_of(bench))
        if position not in taken and numeric[position]
    ]


def draw(call: str, pen: Pen, bench: Workbench) -> Markup:
    asked = [field for field in fields_of(call) if field in _ASKED and field.applies(bench)]
    ticks = replace(asked.pop(0), options=_unused(bench)) if asked[0].shape == "checks" else None
    blocks, lone, adds = [], "" in bench.records, ""
    if call in state.certified(bench) or bench.remembers(state.key(bench, call)):
        with caught(lambda notice: pen.unplaced.update({call: notice})):
            reviewed = state.result(bench, call)
            blocks = [*review_sections(reviewed.audit.record, reviewed.review)[0].blocks]
            if title := state.own_title(bench, call):
                verdict = badge(reviewed.audit.verdict).word
                adds = (
                    f"That adds the audit “{shown(title)}” ({verdict}). The certificate takes the "
                    "worst verdict of its audits."
                )
    record = bench.certificate.record if bench.certificate and call == "trend" else None
    held = zip(record.audits, record.reviews, strict=True) if record else ()
    since = [
        section
        for audit, review in held
        if lone or audit == bench.record
        for section in review_sections(audit, Review(previous=review.previous))
    ]
    return pen.template(
        "after_verdict",
        call=call,
        lone=lone,
        ticks=ticks,
        asked=asked,
        files={path: PurePath(path).name for path in bench.values.get(state.FILES, ())},
        button=_BUTTONS[call],
        certify=Field(f"{call}.certify", "Put it on the certificate", adds, "switch"),
        blocks=blocks,
        since=since,
    )


def _run(bench: Workbench, request: Request) -> None:
    state.result(bench, request.name)


def _tick_all(bench: Workbench, request: Request) -> None:
    bench.change(**{request.name: [name for name, _ in _unused(bench)]})


def _remove_file(bench: Workbench, request: Request) -> None:
    left = [path for path in bench.values.get(state.FILES, ()) if path != request.value]
    bench.change(**{state.FILES: left})


ACTIONS: dict[str, Action] = {"review": _run, "tick_all": _tick_all, "remove_earlier": _remove_file}
