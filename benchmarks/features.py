"""CPU seconds of every feature through Python, the command line and the panel, at three sizes.

    python benchmarks/features.py [ROWS ...]

Each reads the same CSV file. A command includes starting Python, and the panel the drawing of its
page. The seed follows the size, and the skewed table is used by no other benchmark.
"""

import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from ledger import Ledger, Row, generator, markdown
from scipy.special import expit
from timing import seconds

import fairreport as fr
from fairreport.notebook.panel.page import handle_message
from fairreport.notebook.panel.widget import Panel

SIZES = 2_000, 50_000, 1_000_000
WAYS = "Python", "command", "panel"
PLAIN: dict[str, Any] = {"score": "score", "group": ["sex", "race"], "threshold": 0.5}
PLAIN |= {"max_distance": 0.05}


class Feature(NamedTuple):
    """Settings beyond the plain ones, and for a review its name and its own arguments."""

    settings: dict[str, Any]
    call: str = "audit"
    arguments: dict[str, Any] | None = None


_UNCUT = {"threshold": None}
_SHARES = [f"race:{name}=p_{name[0].lower()}" for name in ("White", "Hispanic", "Black", "Asian")]
FEATURES = {
    "Audit by sex, race and both": Feature({}),
    "With labels and the AUC": Feature({"label": "repaid", "max_auc_gap": 0.05}),
    "With weights": Feature({"weight": "weight"}),
    "With repeated people": Feature({"person": "customer"}),
    "With controls": Feature({"control": ["region", "income"]}),
    "With group probabilities": Feature({"group": ["sex"], "group_probabilities": _SHARES}),
    "Trimmed, relative to a column": Feature({"relative_to": "loss", "trim": 0.05, **_UNCUT}),
    "A label of amounts": Feature({"label": "claim", "max_bias_gap": 0.1}),
    "The top of each list": Feature({"top": 3, "ranked_within": "vacancy", **_UNCUT}),
    "Matched cases": Feature({"group": ["cue"], "person": "case", "max_paired_gap": 0.1}),
    "Local Law 144, by region": Feature({"profile": "nyc-ll144", "by": "region"}),
    "Plan": Feature({}, "plan"),
    "Compare three models": Feature(
        {"label": "repaid"}, "compare", {"scores": ["score", "second", "third"]}
    ),
    "Explain": Feature({}, "explain", {"contributions": ["merit", "penalty"]}),
    "Trend of 12 months": Feature({}, "trend", {"over": "day", "every": "month"}),
    "Scan": Feature({}, "scan", {"context": ["region"]}),
    "Monitor a year of days": Feature({}, "monitor", {"over": "day"}),
    "Repair curve": Feature({"what_if_repair": True}),
}


def applicants(rows: int) -> pl.DataFrame:
    """Make a table with a column for every feature."""
    rng = generator("features", rows)
    customer = rng.integers(rows * 2 // 3, size=rows)
    shares = rng.dirichlet([0.5, 0.25, 0.15, 0.1], rows)[customer]
    race = (shares.cumsum(axis=1) < rng.random(rows)[customer, None]).sum(axis=1).clip(max=3)
    sex = rng.integers(2, size=rows)[customer]
    merit, penalty = rng.gumbel(-0.5, 0.9, rows), -0.08 * race - 0.05 * sex
    score = expit(merit + penalty)
    columns = {
        "sex": np.array(["Male", "Female"])[sex],
        "race": np.array(["White", "Hispanic", "Black", "Asian"])[race],
        **{f"p_{name}": share for name, share in zip("whba", shares.T, strict=True)},
        "score": score.round(6),
        "second": expit(merit).round(6),
        "third": expit(merit + rng.normal(0, 0.3, rows)).round(6),
        "merit": merit.round(6),
        "penalty": penalty.round(6),
        "repaid": rng.random(rows) < score,
        "claim": (score * (rng.random(rows) < 0.2) * rng.gamma(2, 2.5, rows)).round(4),
        "loss": rng.uniform(0.5, 1, rows).round(3),
        "weight": rng.lognormal(0, 0.4, rows).round(3),
        "income": rng.lognormal(10, 0.5, rows).round(-2),
        "region": rng.choice(["North", "South", "East", "West"], rows),
        "customer": customer,
        "vacancy": rng.integers(rows // 25, size=rows),
        "case": np.arange(rows) // 4,
        "cue": np.array(["A", "B"])[np.arange(rows) % 2],
        "day": np.datetime64("2026-01-01") + rng.integers(365, size=rows),
    }
    return pl.DataFrame(columns)


def keywords_of(feature: Feature) -> dict[str, Any]:
    given = PLAIN | feature.settings | (feature.arguments or {})
    dropped = {"score"} if "scores" in given else set()
    return {key: value for key, value in given.items() if value is not None and key not in dropped}


def in_python(path: Path, feature: Feature) -> None:
    getattr(fr, feature.call)(path, **keywords_of(feature))


def _flags(keywords: dict[str, Any]) -> Iterator[str]:
    for key, given in keywords.items():
        for value in given if isinstance(given, list) else [given]:
            yield f"--{key.replace('_', '-')}" + ("" if value is True else f"={value}")


def _command(*words: object, status: int = 0) -> None:
    command = [sys.executable, "-m", "fairreport", *map(str, words)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == status, done.stderr


def as_command(path: Path, feature: Feature) -> None:
    _command(feature.call, path, *_flags(keywords_of(feature)))


def _send(panel: Panel, action: str, name: str = "", value: object = None) -> None:
    message = {"action": action, "name": name, "value": value}
    state = panel._panel_state
    reply, _ = handle_message(state, message | {"revision": state.revision})
    assert not (reply["failed"] or state.problem), (state.notices, state.problem)


def in_the_panel(path: Path, feature: Feature) -> None:
    """Open the panel on the audit, and then a review's view."""
    settings = PLAIN | feature.settings
    panel = fr.panel(path, **{key: value for key, value in settings.items() if value is not None})
    for key, value in (feature.arguments or {}).items():
        _send(panel, "set", f"{feature.call}.{key}", value[1:] if key == "scores" else value)
    if feature.arguments:
        _send(panel, "review", feature.call)
    _send(panel, "set", "tab", feature.call if feature.arguments else "result")


def _cpu() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def _works(path: Path, name: str) -> list[Callable[[], object] | None]:
    if name in FEATURES:
        feature = FEATURES[name]
        ways = in_python, as_command, None if feature.call == "plan" else in_the_panel
        return [way and (lambda way=way: way(path, feature)) for way in ways]
    output = path.with_name("certificate.pdf")
    if name == "Audit to a PDF":
        return [
            lambda: fr.certify(fr.audit(path, **PLAIN)).save(output),
            lambda: _command("audit", path, *_flags(PLAIN), "-o", output),
            lambda: _send(fr.panel(path, **PLAIN), "download", value=".pdf"),
        ]
    # An unsigned file is not verified, so the command ends with a status other than 0.
    return [
        lambda: fr.delivery.verify(output, data=path),
        lambda: _command("verify", output, "--data", path, status=5),
        None,
    ]


def main(sizes: list[int]) -> None:
    with TemporaryDirectory() as folder:

        def timed(rows: int, feature: str) -> Row:
            if not (path := Path(folder, f"{rows}.csv")).exists():
                applicants(rows).write_csv(path)
            repeats = 3 if rows < SIZES[-1] else 1
            times = (work and seconds(work, repeats, _cpu) for work in _works(path, feature))
            return dict(zip(WAYS, times, strict=True))

        names, ledger = [*FEATURES, "Audit to a PDF", "Verify with the data"], Ledger()
        ledger.fill("features", ({"rows": n, "feature": f} for n in sizes for f in names), timed)
    results = ledger.read("features")
    rows = (
        [name, *(" / ".join("–" if t is None else f"{t:.2g}" for t in row) for row in part.rows())]
        for name in names
        for part in [results.filter(feature=name).select(WAYS)]
    )
    print(markdown(["Work", *(f"{size:,} rows" for size in sizes)], rows))


if __name__ == "__main__":
    main([int(float(size)) for size in sys.argv[1:]] or [*SIZES])
