"""What an editor, `help` and a type checker see of the public calls."""

import ast
import doctest
import inspect
import json
import pydoc
import re
import subprocess
import sys
import typing
from pathlib import Path

import pytest

import fairreport as fr
from fairreport.errors import InputError, NoRangeWarning
from fairreport.settings.columns import Columns
from fairreport.settings.particulars import Particulars
from fairreport.settings.reading import Reading
from scripts import keyword_types

ROOT = Path(__file__).parents[1]
DATA = {"sex": ["F", "M"] * 50, "score": [0.4, 0.6] * 50}
AUDIT = (Columns, fr.Policy, Reading)
RECORDS = {
    **dict.fromkeys(("audit", "audit_stages", "plan", "panel"), AUDIT),
    **dict.fromkeys(("compare", "explain", "trend"), AUDIT),
    **dict.fromkeys(("repair_curve", "feature_repair_curve"), AUDIT),
    **dict.fromkeys(("Policy", "scorer"), (fr.Policy,)),
    **dict.fromkeys(("verify", "proxy_check"), (Reading,)),
    "certify": (Particulars,),
}
PUBLIC = {
    name: getattr(module, name)
    for module in (fr, fr.datasets, fr.delivery, fr.repair, fr.stats)
    for name in module.__all__
    if name != "load_ipython_extension"  # Only IPython calls it.
}
FUNCTIONS = {name: thing for name, thing in PUBLIC.items() if inspect.isfunction(thing)}
METHODS = {
    f"{name}.{key}": method
    for name, thing in PUBLIC.items()
    if inspect.isclass(thing) and thing not in (fr.Policy, fr.Panel, fr.Verdict)
    for key, method in inspect.getmembers(thing, inspect.isroutine)
    if not key.startswith("_") and method.__module__.startswith("fairreport")
}


def named(call):
    parameters = inspect.signature(call).parameters.values()
    return [p.name for p in parameters if p.name != "self" and "VAR" not in p.kind.name]


def words(text):
    return " ".join(text.replace("|", " ").split())


@pytest.mark.parametrize("name", RECORDS)
def test_every_setting_is_in_the_signature_and_in_the_help(name):
    call = PUBLIC[name]
    shown = words(pydoc.render_doc(call, renderer=pydoc.plaintext))
    own = {"compare": "threshold", "repair_curve": "method", "feature_repair_curve": "method"}
    own["plan"] = "rate"
    for record in RECORDS[name]:
        assert set(record.model_fields) <= set(named(call))
        for key, field in record.model_fields.items():
            assert key == own.get(name) or words(field.description) in shown, key


def test_the_annotations_can_be_resolved():
    assert typing.get_type_hints(fr.audit)["alpha"] == float | None


def test_the_help_of_a_policy_leaves_out_pydantic():
    shown = pydoc.render_doc(fr.Policy, renderer=pydoc.plaintext)
    assert "model_validate" not in shown and "__pydantic" not in shown
    assert "replace(" in shown and "alpha : float, default 0.05" in shown
    assert fr.Policy.model_validate({"alpha": 0.01}).alpha == 0.01


def test_a_policy_shows_its_defaults_before_and_after_its_first_use():
    show = "print(inspect.signature(fr.Policy).parameters['alpha'])"
    code = f"import inspect, fairreport as fr; {show}; fr.Policy(); {show}"
    printed = subprocess.check_output([sys.executable, "-c", code], text=True, cwd=ROOT)
    assert printed.splitlines() == ["alpha: float = 0.05"] * 2


def test_a_default_that_is_shown_is_not_stated():
    call = inspect.signature(fr.audit).bind(DATA, score="score", group="sex")
    call.apply_defaults()
    assert fr.audit(*call.args, **call.kwargs).policy.stated == ()
    assert fr.Policy().stated == fr.Policy().replace(alpha=0.1).stated == ()
    assert fr.scorer().policy.stated == ()
    stated = fr.audit(DATA, score="score", group="sex", lower_is_better=False).policy.stated
    assert stated == fr.Policy(lower_is_better=False).stated == ("lower_is_better",)


COMPLETIONS = {
    "fr.audit(data, max_": "max_distance=",
    "fr.audit(data, header_": "header_row=",
    "fr.Policy(max_": "max_distance=",
    "fr.certify(result, valid_": "valid_until=",
    "fr.compare(data, max_": "max_error_gap=",
    "fr.repair.repair_curve(data, score_": "score_range=",
    "fr.delivery.verify(path, skip_": "skip_last=",
    "fr.stats.wasserstein(x, y, score_": "score_range=",
}
COMPLETE = """
import json, sys
from IPython.core.completer import provisionalcompleter
from IPython.core.interactiveshell import InteractiveShell

shell = InteractiveShell.instance()
shell.Completer.use_jedi = sys.argv[1] == "True"
shell.run_cell("import fairreport as fr; data = {}")
with provisionalcompleter():
    found = {t: [c.text for c in shell.Completer.completions(t, len(t))] for t in sys.argv[2:]}
print(json.dumps(found))
"""


@pytest.mark.parametrize("jedi", [True, False])
@pytest.mark.slow
def test_ipython_completes_the_settings(jedi, monkeypatch, tmp_path):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    # In a new process, where no public name has been loaded yet.
    command = [sys.executable, "-c", COMPLETE, str(jedi), *COMPLETIONS]
    found = json.loads(subprocess.check_output(command, text=True, cwd=ROOT))
    assert [typed for typed, name in COMPLETIONS.items() if name not in found[typed]] == []


TAKES_KEYWORDS = {
    name: call
    for name, call in (FUNCTIONS | METHODS).items()
    # The methods of scikit-learn's own interface answer as its estimators do.
    if named(call) and not name.endswith((".fit", ".transform", ".get_feature_names_out"))
} | {"Policy": fr.Policy, "WassersteinRepair": fr.repair.WassersteinRepair}


@pytest.mark.parametrize("name", TAKES_KEYWORDS)
def test_a_misspelled_keyword_gets_the_nearest_name(name):
    call = TAKES_KEYWORDS[name]
    right = max(named(call), key=len)
    with pytest.raises(InputError, match=f'Did you mean "{right}"') as caught:
        call(**{right + right[-1]: 1})
    assert isinstance(caught.value, TypeError)


def test_a_keyword_like_no_other_gets_the_list():
    with pytest.raises(InputError, match=r"The settings are split\."):
        fr.datasets.load_adult(zzz=1)


def test_a_warning_still_points_at_the_caller():
    with pytest.warns(NoRangeWarning) as caught:
        fr.stats.wasserstein([1, 2, 3], [2, 3, 4]).upper_bound()
    assert caught[0].filename == __file__


@pytest.mark.parametrize("name", FUNCTIONS | METHODS)
def test_the_docstring_has_parameters_a_result_and_an_example(name):
    call = (FUNCTIONS | METHODS)[name]
    text = inspect.getdoc(call)
    entries = re.findall(r"^(\w[\w, *]*) : ", text, re.MULTILINE)
    assert set(named(call)) <= {key for entry in entries for key in entry.split(", ")}
    assert "Returns\n-------\n" in text and "Examples\n--------\n>>>" in text


@pytest.mark.slow
def test_the_examples_that_write_files_run(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FAIRREPORT_KEY_PASSWORD", "")
    fr.delivery.keygen("Model Risk", "signer.p12")
    fr.delivery.keygen("Head of Risk", "head.p12")
    namespace = PUBLIC | {"certificate": fr.certify(fr.audit(DATA, score="score", group="sex"))}
    for name in ("Certificate.save", "load", "sign", "countersign", "draft", "verify"):
        (example,) = doctest.DocTestParser().get_examples((FUNCTIONS | METHODS)[name].__doc__)
        last = eval(example.source, namespace)
    assert last is True and Path("both.pdf").exists() and Path("mail.eml").exists()


def test_the_types_of_the_keywords_are_those_of_the_records():
    saved = keyword_types.TARGET.read_text("utf-8")
    # As trees, since the formatter may wrap a line.
    same = ast.dump(ast.parse(saved)) == ast.dump(ast.parse(keyword_types.source()))
    assert same, "Run: python scripts/keyword_types.py"


SCRIPT = """\
import datetime
from pathlib import Path

import fairreport as fr

data = fr.datasets.load_adult()
policy = fr.Policy(max_distance=0.05, threshold="median", reference={"sex": "Male"})
fr.Policy()
fr.Policy(scale="log", max_distance="5%", trim="5%", favorable=[1, 2], dismiss="few_scores")
fr.Policy(exclude={"race": {"Other": "too mixed"}}, merge="race=Asian,Other:Smaller groups")
result = fr.audit(data, score="score", group=["sex", "race"], policy=policy.replace(alpha=0.01))
fr.audit("a.xlsx", score=3, group="age", sheet=2, bands={"age": [25, 40]}, where="age>=40")
fr.audit(data, score_range=(0, 1), favorable=True, unknown={"age": 8888}, alpha=None)
fr.audit(data, group_probabilities={"race": "surgeo"}, where={"job": ["Clerk", "Driver"]})
fr.audit_stages(data, stage=["screen", "offer"], group="sex", policy=Path("policy.toml"))
fr.certify(result, date="2026-03-31", valid_until=datetime.date.today(), logo=Path("logo.png"))
fr.plan(sizes={"Men": 4000, "Women": 600}, rate=0.3, min_impact_ratio=0.9)
fr.compare(data, scores=["a", "b"], threshold={"a": 0.5, "b": 0.4}, label="repaid")
fr.explain(data, contributions="shap_*", score="score", group="sex")
fr.trend(data, over="day", every="quarter", decision="hired")
fr.panel(data, system="Credit", profile="nyc-ll144")
fr.scorer("impact_ratio", threshold=0.5)
fr.repair.repair_curve(data, method="random", score="score", max_distance=0.05)
fr.repair.proxy_check(data, group="sex", separator=";")
fr.delivery.verify("signed.pdf", trust="signer.pem", data="scores.csv", decimal=",")
fr.audit(data, max_distanse=0.05)  # wrong
fr.audit(data, alpha="low")  # wrong
fr.audit(data, method="exact")  # wrong
fr.audit(data).verdikt  # wrong
fr.Policy(max_distanse=0.05)  # wrong
fr.Policy(min_group_size="ten")  # wrong
fr.Policy(score="score")  # wrong
policy.replace(alfa=0.01)  # wrong
fr.certify(result, isuer="Model Risk")  # wrong
fr.certify(result, system=4)  # wrong
fr.compare(data, scores=["a", "b"], lable="repaid")  # wrong
fr.repair.repair_curve(data, method="clt")  # wrong
fr.delivery.verify("signed.pdf", shet=2)  # wrong
fr.stats.wasserstein([1], [2], score_rang=(0, 1))  # wrong
"""


@pytest.mark.slow
def test_mypy_accepts_right_calls_and_rejects_wrong_ones(tmp_path, monkeypatch):
    pytest.importorskip("mypy")
    (tmp_path / "script.py").write_text(SCRIPT, "utf-8")
    monkeypatch.setenv("MYPYPATH", str(ROOT))
    # As a user has it: no plugin of pydantic's, and no report on the library's own code.
    command = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", "script.py"]
    printed = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    refused = set(map(int, re.findall(r"^script\.py:(\d+): error", printed, re.MULTILINE)))
    lines = enumerate(SCRIPT.splitlines(), 1)
    assert refused == {number for number, line in lines if line.endswith("# wrong")}, printed
