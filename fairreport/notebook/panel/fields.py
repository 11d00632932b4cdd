"""The form's fields, derived from the settings records, with a table of labels and overrides."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Literal

from fairreport.notebook.panel.jobs import JOBS, QUICK
from fairreport.notebook.panel.setting_changes import KINDS
from fairreport.notebook.panel.state import PanelState
from fairreport.settings.base import Settings
from fairreport.settings.columns import Columns
from fairreport.settings.particulars import Particulars, language_names
from fairreport.settings.policy import PROVENANCE_FIELDS, Policy
from fairreport.settings.reading import Reading

Options = Sequence[tuple[Any, str]]
Shape = Literal[
    "text", "area", "secret", "file", "switch", "slider", "bounds", "choice", "checks",
    "column", "columns", "values", "entries", "references",
]  # fmt: skip


@dataclass(frozen=True)
class Field:
    """The description of one control of the form."""

    name: str
    label: str = ""
    help: str = ""
    shape: Shape = "text"
    """The kind of control."""
    section: str = ""
    options: Options = ()
    """Each value with its label."""
    blank: str = ""
    """What an empty box means."""
    default: Any = None
    span: tuple[float, float, float] | None = None
    """A slider's ends and step."""
    applies: Callable[[PanelState], object] = lambda _: True
    """Whether to show it. A field that holds a value is shown in any case."""


SECTIONS = {
    "columns": "What to audit",
    "limits": "Limits",
    "rule": "Local Law 144 and other rules",
    "other": "Other columns and limits",
    "groups": "Reference and groups",
    "rows": "Rows and values",
    "design": "Weights and controls",
    "errors": "True outcomes and errors",
    "tables": "Extra tables",
    "more": "Method",
    "reading": "Reading the file",
}


def _if_kind(*kinds: str) -> Callable[[PanelState], object]:
    return lambda state: state.kind in kinds


def _if_set(*names: str) -> Callable[[PanelState], object]:
    return lambda state: state.values.keys() & set(names)


def _if_undecided(rival: str) -> Callable[[PanelState], object]:
    """Apply to scores that neither a decision nor the `rival` setting turns into outcomes."""
    return lambda state: _IF_SCORED(state) and not _if_set("decision", "stage", rival)(state)


def _is_ll144(state: PanelState) -> bool:
    return state.values.get("profile") == "nyc-ll144"


def _is_file(state: PanelState) -> object:
    return state.loaded and state.loaded.source.path


def _has_sheets(state: PanelState) -> object:
    return state.loaded and len(state.loaded.source.sheets) > 1


def _row(name: str, label: str, help: str | None = None, **rest: Any) -> dict[str, Any]:
    return {"name": name, "label": label, **({} if help is None else {"help": help}), **rest}


_IF_SCORED, _IF_ROWS = _if_set("score"), _if_kind("scores", "decisions", "ll144")
_IF_LABELED = _if_set("label")
_CONFIDENCE = ((0.1, "90%"), (0.05, "95%"), (0.025, "97.5%"), (0.01, "99%"), (0.001, "99.9%"))
_LANGUAGES = (
    (None, "English"),
    *((tag, name.capitalize()) for tag, name in language_names().items() if tag != "en"),
)
# fmt: off
_OVERRIDES: dict[str, list[dict[str, Any]]] = {
    "columns": [
        _row("sheet", "Sheet", "", shape="choice", blank="Automatic", applies=_has_sheets),
        _row("kind", "Kind of audit", shape="choice",
             options=[(key, kind.title) for key, kind in KINDS.items()]),
        _row("group", "Compare by", ""),
        _row("score", "Score", "", applies=_if_kind("scores", "ll144")),
        _row("relative_to", "Divide the score by", "Such as the expected loss.",
             applies=_IF_SCORED),
        _row("lower_is_better", "Direction", "", shape="choice", applies=_IF_SCORED,
             options=((False, "Higher is better"), (True, "Lower is better"))),
        _row("decision", "Decision", "", applies=_IF_ROWS),
        _row("furthest_stage", "Last stage reached", "If one column holds it.",
             applies=_if_kind("decisions", "ll144")),
        _row("stage", "Stages", "A column of decisions for each stage, in order.",
             applies=_if_kind("decisions", "ll144")),
        _row("total", "People in the group", "", applies=_if_kind("summary", "ll144")),
        _row("selected", "People selected", "", applies=_if_kind("summary", "ll144")),
        _row("rate", "Or their rate", "Such as 0.43 or 43%.", applies=_if_kind("summary", "ll144")),
        _row("favorable", "Favorable decision", "What is good for the person.", shape="values",
             applies=lambda state: "furthest_stage" not in state.values
             and _if_set("decision", "stage", "selected", "rate")(state)),
    ],
    "limits": [
        _row("max_distance", "Distance limit", "Largest average gap in score.",
             shape="slider", blank="none", applies=_IF_SCORED),
        _row("min_impact_ratio", "Ratio limit", "Least ratio of favorable rates.",
             shape="slider", span=(0.5, 0.99, 0.01)),
        _row("threshold", "Cutoff", "Where favorable scores begin.", shape="slider",
             blank="none", applies=_if_undecided("top")),
        _row("top", "Or select the top", "A number or a share, such as 5 or 10%.",
             applies=_if_undecided("threshold")),
        _row("ranked_within", "On each list", "Such as each vacancy.", applies=_if_set("top")),
        _row("score_range", "Possible scores", "", shape="bounds", applies=_IF_SCORED),
        _row("alpha", "Confidence", "", shape="choice", options=_CONFIDENCE, blank=""),
    ],
    "groups": [
        _row("reference", "Reference", "Best named in advance.", shape="references"),
        _row("reference_rule", "Where none is named", "",
             options=(("highest", "The highest rate among the larger groups"),
                      ("largest", "The largest group"))),
        _row("intersections", "Combinations of groups", "Such as women of each race."),
        _row("bands", "Bands", "Divides a number, such as age, into groups.", shape="entries"),
        _row("merge", "Merge groups", "They are audited as one.", shape="entries"),
        _row("exclude", "Exclude a group", "The certificate prints your reason.", shape="entries"),
        _row("sex_column", "Column of sex", "", shape="column", blank="Automatic",
             applies=_is_ll144),
        _row("race_column", "Columns of race or ethnicity", "Only if their names do not say.",
             shape="columns", applies=_is_ll144),
        _row("min_group_size", "Least group size"),
        _row("max_groups", "Most groups"),
    ],
    "rows": [
        _row("where", "Filter rows", "", shape="entries"),
        _row("by", "Repeat for each", "Such as each job, region or period."),
        _row("own_median", "Use each one’s own median", "", applies=_if_set("by")),
        _row("unknown", "Unknown values", "Such as a code like 8888.", shape="entries"),
        _row("known", "Real values", "Those that only look unknown.", shape="entries"),
        _row("max_unknown_share", "Limit on unknown groups"),
        _row("max_missing_share", "Limit on missing values"),
        _row("dismiss", "Dismissed doubts", "The certificate states them.", shape="entries",
             applies=_if_set("dismiss")),
    ],
    "design": [
        _row("count", "People in each row", applies=_IF_ROWS),
        _row("weight", "Weight"),
        _row("person", "Person’s ID", "If a person or a matched case has several rows."),
        _row("max_flip_rate", "Limit on decisions that flip",
             "In matched cases, the share that change with the group.", applies=_if_set("person")),
        _row("max_paired_gap", "Limit on the change within a case",
             "In matched cases, the average change in score.",
             applies=lambda state: _IF_SCORED(state) and "person" in state.values),
        _row("control", "Hold equal"),
        _row("unbanded", "Hold equal exactly", shape="columns", applies=_if_set("control")),
        _row("group_probabilities", "Group probabilities",
             "If groups are estimated: a column for each group.", shape="entries"),
        _row("proxy_allowance", "Allowance for their error", "The share of a gap they may hide.",
             applies=_if_set("group_probabilities")),
    ],
    "errors": [
        _row("label", "True outcome", "What really happened: a yes or no, or an amount.",
             applies=_IF_ROWS),
        _row("favorable_label", "Favorable true outcome", "", shape="values",
             applies=_if_set("label")),
        _row("max_error_gap", "Error gap limit",
             "Largest gap in wrong denials or wrong approvals, such as 5%.", applies=_IF_LABELED),
        _row("max_error_ratio", "Error ratio limit",
             "How many times as often one group may be misjudged, such as 1.25.",
             applies=_IF_LABELED),
        _row("max_auc_gap", "AUC gap limit",
             "Largest gap in how well the score ranks people, such as 0.05.", applies=_IF_LABELED),
        _row("max_bias_gap", "Mean error gap limit",
             "For amounts: largest gap in how much the score overshoots.", applies=_IF_LABELED),
        _row("max_absolute_error_gap", "Error size gap limit",
             "For amounts: largest gap in how far off the score is.", applies=_IF_LABELED),
        _row("max_precision_gap", "Precision gap limit",
             "Largest gap in the share of approvals that were right.", applies=_IF_LABELED),
        _row("max_calibration_gap", "Calibration gap limit",
             "Largest gap in true outcomes at the same score.", applies=_IF_LABELED),
        _row("max_label_distance", "Distance limit within an outcome",
             "Among people with the same true outcome.", applies=_IF_LABELED),
    ],
    "tables": [
        _row("what_if_repair", "What repair would do"),
        _row("profile", "A rule’s tables", "",
             options=((None, "None"), ("nyc-ll144", "Local Law 144"),
                      ("eu-ai-act", "EU AI Act"), ("ny-dfs", "New York DFS letter"))),
    ],
    "more": [
        _row("p", "Order of the distance"), _row("method", "Bounds"),
        _row("trim", "Trim", "The share left out at each end, such as 5%, if scores have no ends.",
             applies=_IF_SCORED),
        _row("scale", "Gaps", "As a percentage, a distance limit of 0.05 is 5%.",
             applies=_IF_SCORED,
             options=(("linear", "In score units"), ("log", "As a percentage"))),
        _row("unit", "Unit of the scores", applies=_IF_SCORED),
        _row("one_sided", "Limit the ratio from below only"),
        _row("max_adverse_ratio", "Limit on the ratio of unfavorable rates"),
        _row("min_ber", "Balanced error rate limit"),
        _row("max_total_variation", "Limit on the categories", applies=_if_set("decision")),
    ],
    "reading": [
        _row("header", "A row names the columns", applies=_is_file),
        _row("header_row", "Row of names", applies=_is_file),
        _row("skip_first", "Rows to skip at the top"),
        _row("skip_last", "Rows to skip at the end"),
        _row("decimal", "Decimal mark",
             options=((None, "Automatic"), (".", "Point"), (",", "Comma"))),
        _row("names", "Column names", "All of them in order, with commas between.", shape="text",
             applies=_is_file),
    ],
    "particulars": [
        _row("system", "System", "The certificate’s title."),
        _row("issuer", "Issuer", "Who stands behind it."),
        _row("period", "Period", "The time that the data cover."),
        _row("valid_until", "Valid until", "Such as 2027-06-30.", blank="In a year"),
        _row("data_source", "Data source", "Where the data come from."),
        _row("distribution_date", "Distribution date",
             "When the tool was first used, such as 2025-03-31.", applies=_is_ll144),
    ],
    "appearance": [
        _row("notes", "Notes", shape="area"),
        _row("annex", "Statements for the annex", "A TOML file.", shape="file"),
        _row("theme", "Theme", "A TOML file. Type its path if it names other files.", shape="file"),
        _row("logo", "Logo", "A PNG or JPEG file.", shape="file"),
        _row("paper", "Paper", "", options=((None, "A4"), ("letter", "US Letter"))),
        _row("language", "Language", "Of the certificate and its email.", shape="choice",
             options=_LANGUAGES),
    ],
}
# fmt: on
JOB_FIELD = Field(
    "job",
    "Your job",
    shape="choice",
    options=[(key, job.title) for key, job in JOBS.items()],
    default=QUICK,
)
_USUAL_SECTIONS: dict[type[Settings], str] = {
    Columns: "design",
    Policy: "more",
    Reading: "reading",
    Particulars: "appearance",
}


@cache
def fields() -> dict[str, Field]:
    """Return each setting's field by name, in the order of `_OVERRIDES` and then the records."""
    derived = {field.name: field for field in _derive_fields()}
    rows = {
        row["name"]: {"section": key, **row}
        for key, section in _OVERRIDES.items()
        for row in section
    }
    return {
        name: replace(derived.get(name, Field(name)), **rows.get(name, {}))
        for name in {**rows, **derived}
    }


def fields_for(job: str = QUICK) -> dict[str, Field]:
    """Return the fields as a job arranges and names them."""
    chosen = JOBS[job]
    homes = {name: section for section, names in chosen.sections.items() for name in names}
    arranged = {}
    for name in {**homes, **fields()}:
        field = fields()[name]
        usual = "other" if field.section in chosen.sections else field.section
        label, help = chosen.words.get(name, (field.label, field.help))
        arranged[name] = replace(field, label=label, help=help, section=homes.get(name, usual))
    return arranged


def _derive_fields() -> Iterator[Field]:
    """Yield a plain field for each setting, from its record's JSON Schema."""
    for record, section in _USUAL_SECTIONS.items():
        for name, schema in record.model_json_schema()["properties"].items():
            if name in (*PROVENANCE_FIELDS, "date"):
                continue
            default = schema.get("default")
            shape, options = _derive_shape(schema, is_role=record is Columns)
            yield Field(
                name,
                label=name.replace("_", " ").capitalize(),
                help=" ".join(schema.get("description", "").split()),
                shape=shape,
                section="tables" if name in Policy.section_settings() else section,
                options=options,
                blank=f"{default:g}" if type(default) in (int, float) else "",
                default=default,
            )


def _derive_shape(schema: dict[str, Any], *, is_role: bool) -> tuple[Shape, Options]:
    """Choose the kind of control, and its options, for a setting's JSON Schema."""
    variants = schema.get("anyOf", [schema])
    types = {variant.get("type") for variant in variants}
    automatic = [(None, "Automatic")] * ("null" in types)
    if is_role:
        return "columns" if "array" in types else "column", ()
    if "boolean" in types:
        return (
            ("choice", [*automatic, (True, "Yes"), (False, "No")]) if automatic else ("switch", ())
        )
    named = [
        variant.get("enum", [variant.get("const")])
        for variant in variants
        if variant.get("type") != "null"
    ]
    if all(None not in choices for choices in named):
        return "choice", [
            *automatic,
            *((value, str(value)) for choices in named for value in choices),
        ]
    return "entries" if types - {"null"} == {"array"} else "text", ()
