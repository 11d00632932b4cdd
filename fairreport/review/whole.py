"""The whole review that a policy's [review] table describes, from one reading of the data."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fairreport import api, progress
from fairreport.engine.run import at_each_stage, audit_table
from fairreport.errors import InputError, option, quoted
from fairreport.output.inputs import files_read
from fairreport.records.audit import AuditRecord
from fairreport.report.wording.translation import Phrase, use_language
from fairreport.results import Audit, Certificate, Reviewed
from fairreport.review import sections
from fairreport.review.drivers.explain import drivers_record, open_contributions
from fairreport.review.models.compare import check_request, models_by_name, search_models
from fairreport.review.models.record import Search
from fairreport.review.people import NEEDS_ROWS, Rows, refuse_roles
from fairreport.review.record import Review
from fairreport.review.scan.scan import check_context, scan_of_audit
from fairreport.review.trend.record import Periods
from fairreport.review.trend.trend import check_method, trend_of_periods, trend_setups
from fairreport.settings.columns import refuse_clash
from fairreport.settings.particulars import LONGEST_NAME, Particulars
from fairreport.settings.setup import Setup
from fairreport.tables.read.opening import open_table
from fairreport.tables.roles import apply_column_uses
from fairreport.tables.table import Table

_HELD_EQUAL = Phrase("With {factors} held equal")


@dataclass(frozen=True)
class WholeReview:
    """The audits of a review, which all cover the same period."""

    main: dict[str, Reviewed]
    """The audit with its reviews, under "", or each stage's under its name."""
    adjusted: Audit | None

    @property
    def latest(self) -> str | None:
        """With a trend, the period that the audits cover."""
        trend = next(iter(self.main.values())).review.trend
        return trend.latest if trend else None

    def certify(self, **particulars: Any) -> Certificate:
        """Issue one certificate. With a trend, it states the latest period as its own."""
        with use_language(Particulars(language=particulars.get("language")).language):
            first = sections.LATEST(period=self.latest) if self.latest else sections.WHOLE()
            titled: dict[str, Audit | Reviewed] = {
                stage or first[:LONGEST_NAME]: result if result.review.parts else result.audit
                for stage, result in self.main.items()
            }
            if self.adjusted:
                factors = ", ".join(self.adjusted.record.columns.control)
                titled[_HELD_EQUAL(factors=factors)[:LONGEST_NAME]] = self.adjusted
        if self.latest:
            particulars["period"] = self.latest[:LONGEST_NAME]
        return api.certify(titled, **particulars)


def run_review(
    data: Any, policy: Path, settings: Mapping[str, Any], period: str | None = None
) -> WholeReview:
    """Run the audit and each part of the review. `period` is the one that the issuer stated.

    With a trend, every other part covers the latest period, so that all figures of the
    certificate are of the people whom its verdict is about.
    """
    setup, inputs = api.resolve_setup(policy, settings)
    api._require_signed_settings(setup)
    _check_settings(setup, period)
    table = open_table(data, setup.reading, [*setup.columns.names, *setup.review.names])
    _check_columns(table, setup)
    read = files_read(inputs, data, table.paths)

    def cited(record: AuditRecord) -> Audit:
        return Audit(api._cite_signed_policy(record, setup), read)

    def reviewed(stage_setup: Setup) -> tuple[Reviewed, Setup]:
        record, review, covered = _audit_and_review(table, stage_setup)
        return Reviewed(cited(record), review), covered

    if setup.columns.stage and not setup.columns.decision:
        return WholeReview(at_each_stage(setup, lambda stage: reviewed(stage)[0]), None)
    main, covered = reviewed(setup)
    if not setup.review.control:
        return WholeReview({"": main}, None)
    with _blaming("control"):
        return WholeReview({"": main}, cited(audit_table(table, covered.adjusted())))


@contextmanager
def _blaming(key: str) -> Iterator[None]:
    """Name the key behind an error, and spell the error's settings as a policy file does."""
    try:
        yield
    except InputError as error:
        raise InputError(f"For `{key}` under [review]: {error}") from None


def _search(setup: Setup) -> Search:
    return Search(max_auc_loss=setup.review.max_auc_loss, equal_rates=setup.review.equal_rates)


def _models(setup: Setup) -> dict[str, str]:
    """Map each model's name to its column, with the audited score first."""
    score = setup.columns.score
    return models_by_name([score, *setup.review.candidates(score)])


def _check_settings(setup: Setup, period: str | None) -> None:
    """Refuse a part that does not go with the rest of the policy, before the data are read."""
    wanted, columns = setup.review, setup.columns
    with _blaming("control"):
        if wanted.control and (columns.control or (columns.stage and not columns.decision)):
            raise InputError(
                "It adds one audit beside one that holds nothing equal, so it does not go with "
                f"{option('control' if columns.control else 'stage')} under [columns]. To hold "
                "factors equal in every audit, name them under [columns] alone."
            )
        if wanted.control and setup.policy.method == "proved":
            refuse_clash("proved", option("method", "proved"), ["control"])
    for key in ("contributions", "scores"):
        with _blaming(key):
            if getattr(wanted, key):
                refuse_roles(setup, "This part", NEEDS_ROWS)
            if getattr(wanted, key) and not columns.score:
                raise InputError(f"Name the audited model's {option('score')} under [columns].")
    if wanted.scores:
        with _blaming("scores"):
            check_request(setup, {}, _search(setup), len(_models(setup)) - 1)
    if columns.score in wanted.model_threshold:
        with _blaming("model_threshold"):
            raise InputError(
                f"{quoted(columns.score)} is the audited score. Give its cutoff as "
                f"{option('threshold')}, at the top of the file."
            )
    if wanted.over:
        with _blaming("over"):
            check_method(setup, scored=bool(columns.score))
        if period:
            raise InputError(
                "With `over` under [review], the verdict covers the latest period, and the "
                f"certificate states that period itself. Leave out {option('period')}."
            )


def _check_columns(table: Table, setup: Setup) -> None:
    """Refuse a column that the table lacks or that has another role, before any audit."""
    roles = {
        table.position(name): role
        for role, _ in setup.columns
        for name in setup.columns.names_of(role)
    }
    wanted = setup.review
    for key, names in (
        ("control", wanted.control),
        ("scores", wanted.candidates(setup.columns.score)),
    ):
        with _blaming(key):
            for name in names:
                if role := roles.get(table.position(name)):
                    raise InputError(
                        f"{quoted(name)} is also the {option(role)} column. Take it out here."
                    )
    if wanted.context:
        with _blaming("context"):
            check_context(table, setup, wanted.context)
    if wanted.contributions:
        with _blaming("contributions"):
            open_contributions(table, setup, wanted.contributions, None)


def _audit_and_review(table: Table, setup: Setup) -> tuple[AuditRecord, Review, Setup]:
    """Audit the table, or its latest period, and review that audit. Also return its setup."""
    wanted = setup.review
    parts: dict[str, Any] = {}
    if wanted.over:
        periods = Periods(over=wanted.over, every=wanted.every)
        with _blaming("over"):
            setups = trend_setups(table, setup, periods)
        audit, parts["trend"] = trend_of_periods(table, setups, periods, setup.reading.where)
        setup = [*setups.values()][-1]
    else:
        audit = audit_table(table, setup)
    if wanted.scan:
        with _blaming("scan"):
            parts["scan"] = scan_of_audit(table, audit, wanted.context)
    if wanted.contributions:
        progress.stage("Splitting the gap")
        with _blaming("contributions"):
            opened, features = open_contributions(table, setup, wanted.contributions, None)
            parts["drivers"] = drivers_record(Rows.of(opened, setup), audit, features, "columns")
    if wanted.scores:
        with _blaming("scores"):
            models = _models(setup)
            opened = apply_column_uses(table, setup, numbers=list(models))
            cutoffs = {name: wanted.model_threshold.get(name) for name in models}
            parts["models"] = search_models(opened, setup, audit, models, cutoffs, _search(setup))
    return audit, Review(**parts), setup
