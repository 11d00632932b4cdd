"""fairreport compare, explain and trend"""

from pathlib import Path
from typing import Annotated, Any

import typer

from fairreport.cli.files import Overwrite, matching
from fairreport.cli.issuing import Gate, Issue, Previous, Sign, Timestamp
from fairreport.cli.options import DataFile, Outputs, PolicyFile, text_option, with_flags
from fairreport.errors import InputError, quoted
from fairreport.output.inputs import sources
from fairreport.records.reviews.models import Search
from fairreport.records.reviews.trend import Periods
from fairreport.records.settings.columns import Columns
from fairreport.records.settings.particulars import Particulars
from fairreport.records.settings.policy import Policy
from fairreport.records.settings.reading import Reading


@with_flags(Search, Columns, Policy, Reading, Particulars)
def compare(
    file: DataFile,
    scores: Annotated[
        list[str] | None,
        text_option(
            "A model's column, the incumbent first. Repeat it, or --score.", "COL", "Models"
        ),
    ] = None,
    model_threshold: Annotated[
        list[str] | None,
        text_option("A model's own cutoff. Repeat it for each.", "COL=NUMBER", "Models"),
    ] = None,
    policy: PolicyFile = None,
    output: Outputs = None,
    overwrite: Overwrite = False,
    sign: Sign = None,
    timestamp: Timestamp = None,
    gate: Gate = False,
    previous: Previous = None,
    **settings: Any,
) -> None:
    """Compare models with the incumbent, on accuracy and gaps.

    \b
    For example:
      fairreport compare scores.csv --scores champion --scores b --scores c \\
        --group sex --label repaid --threshold 0.5 --equal-rates -o review.pdf
    """
    from fairreport.review import models

    columns = scores or settings.pop("score") or []
    if model_threshold:
        if settings["threshold"]:
            raise InputError("Give --threshold for all models or --model-threshold for each.")
        settings["threshold"] = dict(map(_cutoff, model_threshold))
    Issue(output or [], overwrite, sign, timestamp, gate, previous).of(
        lambda data, stated: models.compare(data, scores=columns, policy=policy, **stated),
        file,
        policy,
        settings,
    )


def _cutoff(entry: str) -> tuple[str, str]:
    name, _, number = entry.rpartition("=")
    if not name:
        raise InputError(f"--model-threshold cannot take {quoted(entry)}. Write champion=0.5.")
    return name, number


@with_flags(Columns, Policy, Reading, Particulars)
def explain(
    file: DataFile,
    contributions: Annotated[
        list[str],
        text_option(
            'A feature\'s column. Repeat it, or quote a pattern: "shap_*".', "COL", "Columns"
        ),
    ],
    policy: PolicyFile = None,
    output: Outputs = None,
    overwrite: Overwrite = False,
    sign: Sign = None,
    timestamp: Timestamp = None,
    gate: Gate = False,
    previous: Previous = None,
    **settings: Any,
) -> None:
    """Split each group's gap among the model's features.

    \b
    For example:
      fairreport explain scores.csv --score score --group sex \\
        --contributions "shap_*" -o certificate.pdf
    """
    from fairreport.review import drivers

    def run(data: Any, stated: dict[str, Any]) -> Any:
        return drivers.explain(data, contributions=contributions, policy=policy, **stated)

    Issue(output or [], overwrite, sign, timestamp, gate, previous).of(run, file, policy, settings)


@with_flags(Periods, Columns, Policy, Reading, Particulars)
def trend(
    files: Annotated[
        list[str],
        typer.Argument(metavar="FILE...", help="Certificates, or with --over one file of data."),
    ],
    audit: Annotated[
        str | None,
        text_option(
            "Of certificates with several audits, one's title or number.", heading="Periods"
        ),
    ] = None,
    policy: PolicyFile = None,
    output: Outputs = None,
    overwrite: Overwrite = False,
    sign: Sign = None,
    timestamp: Timestamp = None,
    gate: Gate = False,
    previous: Previous = None,
    **settings: Any,
) -> None:
    """Follow each group's gap over time. The verdict is that of the latest period.

    \b
    For example:
      fairreport trend q1.pdf q2.pdf q3.pdf -o trend.pdf
      fairreport trend scores.csv --over quarter --score score --group sex \\
        --threshold 0.5 -o trend.pdf
    """
    from fairreport.review import history

    if settings["over"] and len(files) > 1:
        raise InputError("--over takes one file, or a folder or quoted glob of its parts.")
    globs = [source for file in files for source in sources(file)]
    if not settings["over"]:
        files = [match for each in files for match in matching(each)]

    def run(data: Any, stated: dict[str, Any]) -> Any:
        return history.trend(
            data if "over" in stated else files, audit=audit, policy=policy, **stated
        )

    inputs = [*globs, *map(Path, files)]
    Issue(output or [], overwrite, sign, timestamp, gate, previous, inputs=inputs).of(
        run, files[0], policy, settings
    )
