"""The files and variables that the examples suppose their reader to have."""

import shutil
from datetime import date
from pathlib import Path

import matplotlib
import nbformat
import numpy as np
import polars as pl
from PIL import Image

import fairreport as fr
from tests.delivery.signers import party
from tests.manual.pages import ROOT, examples

TABLES = ["scores", "loans", "applicants", "compas", "last-year", "new"]
POLICY = {"max_distance": 0.05, "threshold": 0.5}
ROLES = {"score": "score", "group": "sex"}


def people(rows=1500, seed=0):
    rng = np.random.default_rng(seed)
    parts = rng.uniform(-0.2, 0.2, (2, rows))
    score, black = 0.5 + parts.sum(axis=0), rng.beta(0.3, 0.6, rows)
    screen, interview, offer = np.cumprod(rng.random((3, rows)) < 0.7, axis=0)
    rare = dict.fromkeys(["hispanic", "api", "native", "multiple"], np.full(rows, 0.02))
    return pl.DataFrame(
        {
            "sex": rng.choice(["Female", "Male"], rows),
            "race": rng.choice(["White", "Black"], rows),
            **dict.fromkeys(["score", "risk", "champion"], score),
            **{name: score + rng.uniform(-0.05, 0.05, rows) for name in "bc"},
            **{"shap_income": parts[0], "shap_debt": parts[1]},
            **{"pr_black": black, "pr_white": 1 - black},
            **{"black": 0.92 * black, "white": 0.92 * (1 - black), **rare},
            **{"screen": screen, "interview": interview, "offer": offer},
            "status": np.array(["Applied", "Screen", "Interview", "Offer"])[
                screen + interview + offer
            ],
            "candidate_id": np.arange(rows),
            "approved": (score > 0.45).astype(int),
            "repaid": (rng.random(rows) < score).astype(int),
            "outcome": rng.choice(["approve", "refer", "deny"], rows),
            "premium": rng.lognormal(6, 0.5, rows).round(2),
            "exposure": rng.uniform(0.5, 1, rows),
            "customer_id": np.arange(rows),
            "credit_tier": rng.choice(list("ABC"), rows),
            "loan_to_value": rng.uniform(0.4, 1, rows),
            "decile_score": np.ceil(10 * score),
            "two_year_recid": (rng.random(rows) < score).astype(int),
            "quarter": [f"Q{1 + at % 3} 2025" for at in range(rows)],
            "decided_on": [date(2025, 1 + 3 * (at % 3), 15) for at in range(rows)],
        }
    )


def _audit(seed):
    return fr.audit(people(seed=seed), **ROLES, **POLICY)


def _example(page, language):
    return next(each.text for each in examples(f"docs/{page}.md") if each.language == language)


def furnish(folder, clock, address):
    """Returns the issuer, whose key is also wanted on a token."""
    _tables(folder)
    _look(folder)
    (folder / "policy.toml").write_text(_example("files", "toml"))
    (folder / "annex.toml").write_text(_example("annexes", "toml"))
    for at, name in enumerate(["last-year", "q1", "q2", "q3"]):
        period = f"Q{at} 2025" if at else "2024"
        fr.certify(_audit(at + 1), period=period).save(folder / f"{name}.pdf")
    cell = f"import fairreport as fr\nfr.audit('scores.csv', **{ROLES | POLICY})"
    shown = nbformat.v4.new_output("display_data", _audit(0)._repr_mimebundle_())
    cells = [nbformat.v4.new_code_cell(cell, outputs=[shown])]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), folder / "review.ipynb")
    return _signatures(folder, clock, address)


def _tables(folder):
    for name in TABLES:
        people(seed=int(name == "last-year")).write_csv(folder / f"{name}.csv")
    compas = people().with_columns(pl.col("race").replace("White", "Caucasian"))
    compas.write_csv(folder / "compas.csv")
    policies = people().with_columns(expected_loss=pl.col("premium") * (0.6 + pl.col("b") / 5))
    policies.write_csv(folder / "policies.csv")
    people().with_columns(salary=100 * pl.col("premium")).write_csv(folder / "salaries.csv")
    people().with_columns(vacancy=pl.col("candidate_id") // 15).write_csv(folder / "ranked.csv")
    (folder / "scores").mkdir()
    for month in (1, 2):
        part = people(seed=month).select("sex", "race", "score")
        part.write_parquet(folder / "scores" / f"2025-0{month}.parquet")
    adult = fr.datasets.load_adult().head(500)
    lines = (
        f"{age}, Private, {at}, 11th, 7, Widowed, ?, Wife, {race}, {sex}, 0, 0, 40, ?, {income}.\n"
        for at, (age, race, sex, income) in enumerate(adult["age", "race", "sex", "income"].rows())
    )
    (folder / "adult.test").write_text("|1x3 Cross validator\n" + "".join(lines))


def _look(folder):
    fonts = Path(matplotlib.get_data_path(), "fonts", "ttf")
    shutil.copy(fonts / "DejaVuSans-Bold.ttf", folder / "Brand-Bold.ttf")
    (folder / "templates").mkdir()
    (folder / "templates" / "letterhead.typ").write_text(_example("themes", "typst"))
    for place in (folder, folder / "templates"):
        Image.new("RGB", (120, 40), "navy").save(place / "logo.png")


def _signatures(folder, clock, address):
    root = party("Root", ca=True)
    root.pem(folder / "root.pem"), root.revokes(folder / "root.crl"), clock.pem(folder / "tsa.pem")
    parties = {"signer": party("Model Risk", root), "approver": party("Board", root)}
    for name, each in (parties | {"committee": party("Committee")}).items():
        each.p12(folder / f"{name}.p12"), each.pem(folder / f"{name}.pem")
    shutil.copy(folder / "signer.pem", folder / "issuer.pem")
    policy = folder / "policy.p7m"
    fr.delivery.sign_policy(
        folder / "policy.toml", folder / "committee.p12", timestamp=address, output=policy
    )
    for name, settings in (("certificate", folder / "policy.toml"), ("planned", policy)):
        certificate = fr.certify(fr.audit(folder / "scores.csv", policy=settings))
        output = folder / f"{name}.pdf"
        fr.delivery.sign(certificate, folder / "signer.p12", timestamp=address, output=output)
    signed = shutil.copy(folder / "certificate.pdf", folder / "signed.pdf")
    fr.delivery.countersign(
        signed, folder / "approver.p12", role="Approver", output=folder / "approved.pdf"
    )
    return parties["signer"]


def variables(page, request):
    found = {"fr": fr, "audit": _audit(0), "new": _audit(1), "renewals": _audit(2)}
    found |= dict.fromkeys(["frame", "data", "loans"], people()) | {"policy": fr.Policy(**POLICY)}
    return found | _FURTHER.get(Path(page).stem, lambda request: {})(request)


def _for_review(request):
    import sklearn
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import GridSearchCV

    from tests.tools import library

    library("shap")
    request.addfinalizer(lambda: sklearn.set_config(enable_metadata_routing=False))
    X, y = people()["shap_income", "shap_debt"].to_pandas(), people()["repaid"].to_numpy()
    found = {"X": X, "y": y, "model": LogisticRegression().fit(X, y), "grid": {"C": [0.1, 1]}}
    return found | {"sklearn": sklearn, "GridSearchCV": GridSearchCV, "mlflow": library("mlflow")}


def _for_scale(request):
    spark = request.getfixturevalue("spark")
    spark.createDataFrame(people()["sex", "score"].to_pandas()).createOrReplaceTempView("scores")
    return {"spark": spark}


def copy_checkout(folder):
    for name in ("fairreport", "templates", "benchmarks"):
        leave = shutil.ignore_patterns("__pycache__")
        shutil.copytree(ROOT / name, folder / name, ignore=leave, dirs_exist_ok=True)
    shutil.copy(ROOT / "pyproject.toml", folder)


_FURTHER = {
    "review": _for_review,
    "scale": _for_scale,
    "repair": lambda request: {each: fr.datasets.load_adult(each) for each in ("train", "test")},
}
