"""fairreport review, compare, explain, trend and plan"""

from pathlib import Path
from typing import Annotated, Any

import typer

from fairreport.cli.issuing import (
    Gate,
    IssueOptions,
    Overwrite,
    Previous,
    Sign,
    Timestamp,
    expand_glob,
)
from fairreport.cli.options import (
    DataFile,
    Outputs,
    PolicyFile,
    text_option,
    used_flags,
    with_flags,
)
from fairreport.errors import InputError, quoted, visible
from fairreport.output.inputs import input_sources
from fairreport.review.models.record import Search
from fairreport.review.trend.record import Periods
from fairreport.settings.columns import Columns
from fairreport.settings.particulars import Particulars
from fairreport.settings.policy import Policy
from fairreport.settings.reading import Reading

_WITHOUT_DATA = "In place of data"


@with_flags(Columns, Policy, Reading, Particulars)
def review(
    file: DataFile,
    policy: Annotated[
        Path, text_option("A policy file, whose [review] table names the parts.", "FILE", "Policy")
    ],
    output: Outputs = None,
    overwrite: Overwrite = False,
    sign: Sign = None,
    timestamp: Timestamp = None,
    gate: Gate = False,
    previous: Previous = None,
    **settings: Any,
) -> None:
    """Issue the audit and its reviews as one certificate.

    \b
    End the policy file with the parts that you want:
      [review]
      control = ["credit_tier"]  # a second audit, with these held equal
      contributions = "shap_*"   # the features that drive the gap
      scores = ["b", "c"]        # other models
      over = "quarter"           # the trend

    With a trend, the verdict and the other parts cover the latest period alone.

    \b
    For example:
      fairreport review scores.csv --policy policy.toml -o review.pdf
    """
    from fairreport.review.whole import WholeReview, run_review

    period = settings["period"]
    IssueOptions(output or [], overwrite, sign, timestamp, gate, previous).issue(
        lambda data, stated: run_review(data, policy, stated, period),
        file,
        policy,
        settings,
        WholeReview.certify,
    )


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
    from fairreport.review.models import compare as models

    columns = scores or settings.pop("score") or []
    if model_threshold:
        if settings["threshold"]:
            raise InputError("Give --threshold for all models or --model-threshold for each.")
        settings["threshold"] = dict(map(_parse_cutoff, model_threshold))
    IssueOptions(output or [], overwrite, sign, timestamp, gate, previous).issue(
        lambda data, stated: models.compare(data, scores=columns, policy=policy, **stated),
        file,
        policy,
        settings,
    )


def _parse_cutoff(entry: str) -> tuple[str, str]:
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
    from fairreport.review.drivers import explain as drivers

    def run(data: Any, stated: dict[str, Any]) -> Any:
        return drivers.explain(data, contributions=contributions, policy=policy, **stated)

    IssueOptions(output or [], overwrite, sign, timestamp, gate, previous).issue(
        run, file, policy, settings
    )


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
    from fairreport.review.trend import trend as trends

    if settings["over"] and len(files) > 1:
        raise InputError("--over takes one file, or a folder or quoted glob of its parts.")
    globs = [source for file in files for source in input_sources(file)]
    if not settings["over"]:
        files = [match for file in files for match in expand_glob(file)]

    def run(data: Any, stated: dict[str, Any]) -> Any:
        return trends.trend(
            data if "over" in stated else files, audit=audit, policy=policy, **stated
        )

    inputs = [*globs, *map(Path, files)]
    IssueOptions(output or [], overwrite, sign, timestamp, gate, previous, inputs=inputs).issue(
        run, files[0], policy, settings
    )


@with_flags(Columns, Policy, Reading)
def plan(
    file: Annotated[
        str | None,
        typer.Argument(
            metavar="[FILE]",
            help="The data, as for fairreport audit. Or give --sizes.",
            show_default=False,
        ),
    ] = None,
    policy: PolicyFile = None,
    sizes: Annotated[
        list[str] | None,
        text_option("A group's number of people. Repeat it for each.", "GROUP=N", _WITHOUT_DATA),
    ] = None,
    rate: Annotated[
        str | None, text_option("The overall favorable rate, such as 0.3.", "NUMBER", _WITHOUT_DATA)
    ] = None,
    spread: Annotated[
        str | None, text_option("The scores' standard deviation.", "NUMBER", _WITHOUT_DATA)
    ] = None,
    noise: Annotated[
        str | None,
        text_option(
            "The mean difference between two repeats of a matched case.", "NUMBER", _WITHOUT_DATA
        ),
    ] = None,
    repeats: Annotated[
        str | None, text_option("The rows of each matched case in each group.", "N", _WITHOUT_DATA)
    ] = None,
    **settings: Any,
) -> None:
    """Before an audit, see what these group sizes can prove. No gap is looked at.

    \b
    For example:
      fairreport plan scores.csv --score score --group race \\
        --threshold 0.5 --max-distance 0.05
      fairreport plan --sizes Men=4000 --sizes Women=600 --rate 0.3
    """
    from fairreport import api
    from fairreport.cli.outputs import show_section
    from fairreport.review.plan import plan as planning
    from fairreport.review.plan.section import outlook_section

    setup, _ = api.resolve_setup(policy, used_flags(settings))
    if (
        setup.columns.stage
        and not setup.columns.decision
        and file
        and not (sizes or rate or spread or noise or repeats)
    ):
        for number, (name, stage_plan) in enumerate(planning.stage_plans(file, setup).items(), 1):
            print(f"\nStage {number} of {len(setup.columns.audited_stages)}: {visible(name)}")
            show_section(outlook_section(stage_plan.record, stage_plan.policy))
        return
    people = _parse_sizes(sizes) if sizes else None
    stated: dict[str, Any] = {"rate": rate, "spread": spread, **used_flags(settings)}
    stated |= {"noise": noise, "repeats": repeats}
    result = planning.plan(file, sizes=people, policy=policy, **stated)
    show_section(outlook_section(result.record, result.policy))


def _parse_sizes(entries: list[str]) -> dict[str, int]:
    sizes: dict[str, int] = {}
    for entry in entries:
        group, _, number = (part.strip() for part in entry.rpartition("="))
        if not (group and number.isdecimal()) or group in sizes:
            raise InputError(
                f"--sizes cannot take {quoted(entry)}. Give each group once, with a whole number "
                "and no separators, as in --sizes Men=4000 --sizes Women=600."
            )
        sizes[group] = int(number)
    return sizes
