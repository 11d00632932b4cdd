"""The files and variables that the examples suppose their reader to have."""

import shutil
from pathlib import Path

import matplotlib
import nbformat
import numpy as np
import polars as pl
from PIL import Image

import fairreport as fr
from scripts import example_tables
from tests.delivery.signers import party
from tests.manual.pages import ROOT, examples

TABLES = ["scores", "last-year", "new"]
POLICY = {"max_distance": 0.05, "threshold": 0.5}
ROLES = {"score": "score", "group": "sex"}


def people(rows=1500, seed=0):
    rng = np.random.default_rng(seed)
    parts = rng.uniform(-0.2, 0.2, (2, rows))
    score, black = 0.5 + parts.sum(axis=0), rng.beta(0.3, 0.6, rows)
    rare = dict.fromkeys(["hispanic", "api", "native", "multiple"], np.full(rows, 0.02))
    return pl.DataFrame(
        {
            "sex": rng.choice(["Female", "Male"], rows),
            "race": rng.choice(["White", "Black"], rows),
            "score": score,
            **{"shap_income": parts[0], "shap_debt": parts[1]},
            **{"pr_black": black, "pr_white": 1 - black},
            **{"black": 0.92 * black, "white": 0.92 * (1 - black), **rare},
            "repaid": (rng.random(rows) < score).astype(int),
        }
    )


def _audit(seed):
    return fr.audit(people(seed=seed), **ROLES, **POLICY)


def _example(page, language, start=""):
    texts = (each.text for each in examples(f"docs/{page}.md") if each.language == language)
    return next(text for text in texts if text.startswith(start))


def furnish(folder, clock, address):
    """Returns the issuer, whose key is also wanted on a token."""
    _tables(folder)
    _look(folder)
    (folder / "policy.toml").write_text(_example("files", "toml"))
    (folder / "annex.toml").write_text(_example("issuing", "toml", "monitoring"))
    (folder / "lending.toml").write_text(_example("lending", "toml"))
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
    example_tables.write(folder)
    (folder / "scores").mkdir()
    for month in (1, 2):
        part = people(seed=month).select("sex", "race", "score")
        part.write_parquet(folder / "scores" / f"2025-0{month}.parquet")


def _look(folder):
    fonts = Path(matplotlib.get_data_path(), "fonts", "ttf")
    shutil.copy(fonts / "DejaVuSans-Bold.ttf", folder / "Brand-Bold.ttf")
    (folder / "templates").mkdir()
    (folder / "templates" / "letterhead.typ").write_text(_example("issuing", "typst"))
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
    found |= {"data": people()}
    return found | _FURTHER.get(Path(page).stem, lambda request: {})(request)


def _for_review(request):
    import sklearn
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import GridSearchCV

    from tests.tools import library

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


_FURTHER = {"review": _for_review, "scale": _for_scale}
