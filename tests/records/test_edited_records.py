"""Which edits of a record the oracle catches, and which every reader of a certificate does."""

import json
from functools import cache

import nbformat
import pytest

import fairreport as fr
from fairreport.delivery import keygen, sign, verify
from fairreport.errors import InputError
from fairreport.notebook.exporters import HTMLCertificateExporter
from fairreport.records.loading import parse_audit, parse_certificate
from fairreport.report.writers.notebook import AUDIT_TYPE
from tests import cases
from tests.oracle import contradictions


def problem_in(audit):
    return next(contradictions(parse_audit(json.dumps(audit), "it")), None)


def as_json(audit):
    return json.loads(audit.record.model_dump_json())


@cache
def _rich():
    data = cases.scores_by_group(["Women", "Men"], [700, 800], [-0.6, 0])
    data["repaid"] = data["score"] > cases.scores_by_group(["all"], 1500, 0, seed=1)["score"]
    data["group"][:20] = [None] * 20
    limits = {"max_error_gap": 0.1, "max_label_distance": 0.08}
    sections = {"selection_tests": True, "profile": "nyc-ll144"}
    return cases.audit_of(data, label="repaid", **limits, **sections)


def _places(node, path=()):
    """Every number, with its holder and its key there."""
    for key, value in node.items() if isinstance(node, dict) else enumerate(node):
        own = (*path, key) if isinstance(key, str) else path
        if isinstance(value, dict | list):
            yield from _places(value, own)
        elif type(value) in (int, float):
            yield ".".join(own), node, key


# Numbers that the rest of a record does not pin down. Only the data can confirm them.
UNPINNED = {
    *(
        f"attributes.groups.errors.auc.{name}"
        for name in ("estimate", "interval.low", "interval.high")
    ),
    "attributes.groups.profile.quantiles",
    "comparisons.best_cutoff_error_rate.interval.high",
    "comparisons.best_cutoff_error_rate.interval.low",
    "comparisons.distance.corrected_bounds.high",
    "comparisons.distance.paper.interval.high",
    "comparisons.distance.paper.interval.low",
    "comparisons.distance.paper.pvalue",
    "comparisons.distance.proved_bound",
    "comparisons.distance.pvalue",
    "comparisons.distance.w2.interval.high",
    "comparisons.distance.w2.interval.low",
    "comparisons.label_findings.corrected_bounds.high",
    "comparisons.label_findings.corrected_bounds.low",
    "comparisons.label_findings.more_people.group",
    "comparisons.label_findings.more_people.reference",
    "comparisons.label_findings.pvalue",
    "comparisons.selection.standardized_difference",
    "comparisons.unknown_range.high",
    "comparisons.unknown_range.low",
    "ll144.median",
    "policy.max_missing_share",
    "policy.max_unknown_share",
    "policy.min_group_size",
    "policy.proxy_allowance",
    "scale.bin_edges",
    "score_bands.high",
    "score_bands.low",
}


def test_which_single_numbers_can_be_changed_unnoticed():
    """A count moves by one, and any other number is halved and doubled."""
    audit, unnoticed, edits = as_json(_rich()), set(), 0
    for path, holder, key in _places(audit):
        value = holder[key]
        for other in (value - 1, value + 1) if type(value) is int else (value / 2, value * 2):
            if abs(other - value) > 1e-3:
                holder[key], edits = other, edits + 1
                try:
                    unnoticed |= set() if problem_in(audit) else {path}
                except InputError:
                    assert path.startswith("policy.")
        holder[key] = value
    assert edits > 400 and problem_in(audit) is None
    assert unnoticed == UNPINNED


def _passed(audit, finding, **changes):
    """Change a finding, and make the verdicts above it follow."""
    audit["comparisons"][0][finding].update(verdict="within", more_people=None, **changes)
    audit["verdict"] = audit["comparisons"][0]["verdict"] = "within"


def _bounds(low, high):
    return {name: {"low": low, "high": high} for name in ("bounds", "interval", "corrected_bounds")}


def _low_upper_bound(audit):
    bounds = {"low": 0.03, "high": 0.04}
    _passed(audit, "distance", bounds=bounds, corrected_bounds=bounds)


def _smaller_distance(audit, estimate=0.03):
    orders = {"estimate": estimate, "interval": {"low": 0, "high": 0.04}}
    changes = {"w1": orders, "w2": orders, "paper": None, **_bounds(0, 0.04)}
    _passed(audit, "distance", estimate=estimate, pvalue=1e-9, **changes)


def _smaller_distance_and_equal_means(audit):
    _smaller_distance(audit, 0.001)
    for group in audit["attributes"][0]["groups"]:
        group["profile"]["mean"] = 0.46


def _narrower_ratio(audit):
    estimate = audit["comparisons"][0]["impact_ratio"]["estimate"]
    _passed(audit, "impact_ratio", pvalue=0.001, **_bounds(0.81, estimate + 0.1))


def _without(code):
    def edit(audit):
        audit["caveats"].remove(
            next(caveat for caveat in audit["caveats"] if caveat["code"] == code)
        )
        audit["verdict"] = "within"

    return edit


def _group(name, **changes):
    return lambda audit: next(
        group for group in audit["attributes"][0]["groups"] if group["name"] == name
    ).update(changes)


def _step(at, **changes):
    return lambda audit: audit["repair"]["steps"][at].update(changes)


def _scores(shift=0, sizes=(3000, 3000), scale=1, missing=0, **settings):
    data = cases.scores_by_group(list("ABC")[: len(sizes)], sizes, [shift, 0, 0][: len(sizes)])
    data["score"] *= scale
    data["score"][:missing] = float("nan")
    return cases.audit_of(data, **{"threshold": None, "reference": "B", **settings})


def _hires(hired, applied, **settings):
    table = {"g": list("ABC")[: len(hired)], "k": hired, "n": applied}
    return fr.audit(table, group="g", total="n", selected="k", **settings)


AUDITS = {
    "far": lambda: _scores(-0.65),
    "pooled": lambda: _scores(scale=100, max_distance=5),
    "gaps": lambda: _scores(missing=600),
    "all favored": lambda: _scores(threshold=0),
    "repair": lambda: _scores(-0.65, what_if_repair=True),
    "strata": lambda: cases.certificate("everything").audit,
    "few": lambda: _hires([45, 50], [100, 100]),
    "small": lambda: _hires([900, 910, 1], [1000, 1000, 3]),
    "unknown": lambda: fr.audit(
        {"g": ["A", "B", None], "k": [900, 910, 10], "n": [1000, 1000, 8000]},
        group="g",
        total="n",
        selected="k",
    ),
    "unlabeled": lambda: _hires([900, 910], [1000, 1000], max_error_gap=0.1),
    "unscored": lambda: _hires([900, 910], [1000, 1000], max_distance=0.1),
    "pairs": lambda: _hires([160, 160, 50_100], [320, 320, 100_000], min_impact_ratio=0.89),
}


@cache
def genuine(name):
    return AUDITS[name]()


@pytest.mark.parametrize(
    "name, edit, words",
    [
        ("far", _low_upper_bound, "one inside the other"),
        ("far", _smaller_distance, "gap between the groups' means"),
        ("far", _smaller_distance_and_equal_means, "quantiles"),
        ("far", lambda a: a["comparisons"][0]["distance"].update(pvalue=0.001), "p-value"),
        ("far", lambda a: a["comparisons"][0]["distance"].update(bounds=None), "bounds give"),
        ("far", lambda a: a["attributes"][0].update(reference="Z"), "not those of its groups"),
        ("far", lambda a: a["policy"].update(threshold=0.5), "favored"),
        ("far", lambda a: a.update(tests=10**400), "tests"),
        ("few", _narrower_ratio, "that the counts allow"),
        ("few", _group("A", status="excluded", exclusion_reason="a pilot"), "no such exclusion"),
        ("few", _group("A", decided=0), "counts do not agree"),
        ("pooled", lambda a: _passed(a, "distance", reason=None), "reason"),
        ("pooled", lambda a: a["scale"].update(range=[0, 100], range_source="declared"), "range"),
        ("gaps", lambda a: _passed(a, "distance", reason=None), "reason"),
        ("small", _group("C", status="assessed"), "should be too_small"),
        ("small", _without("small_groups"), "small_groups"),
        ("small", lambda a: a["comparisons"][1]["impact_ratio"].update(reason=None), "reason"),
        ("all favored", _without("cutoff_favors_all"), "cutoff_favors_all"),
        ("unknown", _without("too_many_unknown"), "too_many_unknown"),
        ("unlabeled", _without("labels_untested"), "labels_untested"),
        ("unscored", _without("distance_untested"), "distance_untested"),
        ("pairs", _without("pairs_unproven"), "pairs_unproven"),
        ("strata", lambda a: a["strata"].pop(), "strata do not add up"),
        ("strata", lambda a: a["comparisons"][0]["label_findings"].pop(0), "policy asks for"),
        ("strata", lambda a: a["ll144"].pop(), "Local Law 144"),
        ("repair", _step(0, verdict="within"), "at 0, the verdict is within"),
        ("repair", _step(3, amount=0.05), "amounts"),
        ("repair", lambda a: a["repair"].update(smallest_amount=0.1), "smallest amount"),
        ("repair", lambda a: a["repair"].update(measured_on=9), "do not add up"),
    ],
)
def test_an_edit_is_named(name, edit, words):
    audit = as_json(genuine(name))
    assert problem_in(audit) is None
    edit(audit)
    assert words in (problem_in(audit) or "nothing")


def test_every_way_in_refuses_a_distance_above_its_upper_bound(tmp_path):
    record, path = json.loads(fr.certify(genuine("far")).to_json()), tmp_path / "c.json"
    _low_upper_bound(record["audit"])
    path.write_text(json.dumps(record | {"verdict": "within"}))
    key, _ = keygen("Model Risk", tmp_path / "key.p12", password="")
    edited = fr.Certificate(parse_certificate(path.read_text(), "it"))
    shown = nbformat.v4.new_output("display_data", {AUDIT_TYPE: json.dumps(record["audit"])})
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(outputs=[shown])])
    for attempt in (
        lambda: fr.load(path),
        lambda: sign(path, key),
        lambda: sign(edited, key),
        lambda: HTMLCertificateExporter().from_notebook_node(notebook),
    ):
        with pytest.raises(InputError, match="has been altered"):
            attempt()
    assert verify(path).consistent.status == "failed"
