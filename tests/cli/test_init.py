"""init, and how the other commands treat bands and conditions."""

import json
import re
import shlex
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest

import fairreport as fr
from fairreport import Policy
from fairreport.delivery.recomputation import name_data_sets, recompute
from fairreport.errors import InputError
from fairreport.settings.setup import read_policy_file

PEOPLE = "age,job,x\n" + "".join(f"{20 + n},{'ab'[n % 2]},0.{n % 9}\n" for n in range(60))


@pytest.fixture(autouse=True)
def people(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("my people.csv").write_text(PEOPLE)
    return "my people.csv"


def test_init_keeps_the_options_and_prints_a_command_that_works(command, people, capsys):
    command("init", people, "--bands", "age=40", "--where", "job=a")
    setup = read_policy_file(Path("policy.toml"))
    assert setup.policy == Policy(reference_rule="largest")
    assert setup.columns.changed() == {"group": ["age"], "score": "x"}
    assert setup.reading.changed() == {"bands": ["age=40"], "where": ["job=a"]}
    said = capsys.readouterr().out
    assert "lower_is_better" in said and "a guess" in said
    command(*shlex.split(said.splitlines()[-1].replace(".pdf", ".json"))[1:])
    assert fr.load("certificate.json").audit.rows.read == 30
    with pytest.raises(InputError, match="already exists"):
        command("init", people)
    assert read_policy_file(Path("policy.toml")) == setup


def test_init_leaves_the_favorable_value_open_and_keeps_names_as_text(command):
    name, value = "sex\nthreshold = 1\x7f", "ja\n[columns]\x00"
    Path("a.json").write_text(json.dumps({name: [*"FM"], "Zusage": [value, "nein"]}))
    command("init", "a.json")
    text = Path("policy.toml").read_text("utf-8")
    columns = {"group": [name], "decision": "Zusage"}
    assert tomllib.loads(text) == {
        "schema_version": 3,
        "reference_rule": "largest",
        "columns": columns,
        "reading": {},
    }
    assert re.search("^# favorable =$", text, re.MULTILINE)


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("Post,Oral,Race,Combine\na,1.5,W,2.5\na,2.5,B,3\nb,3,B,4\n", (["Race"], "Combine")),
        ("Titel;;\nNr;Geschlecht;Risikoscore\n1;w;3\n2;m;4\n", (["Geschlecht"], "Risikoscore")),
        ("team,score\n" + "a,1\n" * 5000 + "b,2\n", (["team"], "score")),
    ],
    ids=["an exam", "German", "sorted"],
)
def test_guesses(command, content, columns):
    Path("a.csv").write_text(content)
    command("init", "a.csv")
    assert tuple(read_policy_file(Path("policy.toml")).columns.changed().values()) == columns


def test_a_certificate_is_recomputed_with_its_bands_and_conditions(people):
    audit = fr.audit(people, group="age", score="x", bands={"age": [40]}, where="job=a")
    certificate = fr.load(fr.certify(audit).save("certificate.json")).record
    assert recompute(certificate, name_data_sets(people), {})[0]
    assert not recompute(certificate, name_data_sets(people), {"where": ["job=b"]})[0]
    Path(people).write_text(PEOPLE + "30,b,0.5\n")
    assert not recompute(certificate, name_data_sets(people), {})[0]


def test_repair_takes_bands_and_refuses_conditions(command, people):
    Path("a.csv").write_text("age,x\n20,0\n21,2\n22,4\n50,10\n51,12\n52,14\n")
    words = ["repair", "a.csv", "--score=x", "--group=age", "--bands=age=40", "-o", "b.csv"]
    command(*words)
    assert {"21,2,7.0", "51,12,7.0"} <= {*Path("b.csv").read_text().split()}
    with pytest.raises(InputError, match="--where cannot be used with repair"):
        command(*words, "--where=x>0")


def test_a_policy_file_as_it_is_pasted():
    Path("p.toml").write_bytes('schema_version = "1"\rthreshold\xa0= 0.5\r'.encode())
    assert read_policy_file(Path("p.toml")).policy == Policy(threshold=0.5)
    Path("p.toml").write_text("[columns]\ngroup = [9, 10]\ndecision = 15\n")
    columns = read_policy_file(Path("p.toml")).columns
    assert (columns.group, columns.decision) == (("9", "10"), "15")


def drafted(command, frame):
    frame.write_csv("people.csv")
    command("init", "people.csv")
    text = Path("policy.toml").read_text("utf-8")
    return text, tomllib.loads(text)["columns"]


def test_a_denial_is_the_decision_and_an_id_is_proposed(command):
    flags = {"deny": ["no", "no", "yes"] * 60, "single": ["yes", "no"] * 90}
    frame = pl.DataFrame(flags | {"afam": (["no"] * 40 + ["yes"] * 20) * 3, "id": [*range(60)] * 3})
    text, columns = drafted(command, frame)
    assert columns == {"group": ["afam"], "decision": "deny"}
    assert "# favorable =\n" in text and '# person = "id"' in text


def test_columns_of_probabilities_are_scores_unless_they_are_of_groups(command):
    values = np.random.default_rng(0).random((5, 60)).round(3)
    frame = pl.DataFrame(
        dict(zip(["pr_black", "champion", "xgb", "gam", "mlp"], values, strict=True))
    )
    text, columns = drafted(command, frame.with_columns(sex=pl.Series([*"FM"] * 29 + ["NA"] * 2)))
    assert columns == {"group": ["sex"], "score": "champion"}
    assert '"xgb", "gam", "mlp"' in text and '# unknown = ["sex=NA"]' in text


@pytest.mark.parametrize(
    ("names", "labels"),
    [
        (("sexo", "riesgo", "concedido", "factor_elev"), None),
        (("Sexe", "Note", "Décision", "pondération"), None),
        (("sex", "score", "approved", "exposure"), None),
        (("v1", "v2", "v3", "v4"), ("Sex", "Risk score", "Loan granted", "Sampling weight")),
    ],
)
def test_guesses_in_other_languages_and_from_labels(command, names, labels):
    values = [1, 2] * 60, [*range(1, 10), 99] * 12, [0, 1, 1] * 40, np.linspace(80, 120, 120)
    frame = pd.DataFrame(dict(zip(names, values, strict=True)))
    coded = {names[1]: {99: "No procede"}}
    pyreadstat.write_sav(
        frame, "a.sav", column_labels=labels and list(labels), variable_value_labels=coded
    )
    command("init", "a.sav")
    text, (group, score, decision, weight) = Path("policy.toml").read_text("utf-8"), names
    assert tomllib.loads(text)["columns"] == {
        "group": [group],
        "score": score,
        "decision": decision,
    }
    assert f'# weight = "{weight}"' in text


def test_a_person_is_proposed_and_a_weight_is_never_the_score(command):
    people = {"cust": [f"C{n // 3}" for n in range(120)], "sex": [*"FFFMMM"] * 20}
    numbers = {"factor_elev": np.linspace(80, 120, 120), "x": np.linspace(3, 9, 120)}
    text, columns = drafted(command, pl.DataFrame(people | numbers))
    assert columns == {"group": ["sex"], "score": "x"} and '# person = "cust"' in text
