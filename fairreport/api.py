"""The public calls audit, audit_stages, certify and load."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from fairreport import progress
from fairreport.errors import InputError, option, quoted
from fairreport.keywords import checks_keywords, takes_settings
from fairreport.output.inputs import Fingerprint, files_read, read_if_piped
from fairreport.output.writing import StrPath, is_signed_pdf
from fairreport.records.audit import AuditRecord
from fairreport.records.consistency import require_consistent
from fairreport.records.issuing import issue, merge_into_chapters
from fairreport.records.loading import embedded_json, parse_certificate, read_certificate_file
from fairreport.results import Audit, Certificate, Reviewed
from fairreport.review.record import Review
from fairreport.review.trend.movement import with_previous
from fairreport.settings.columns import Columns
from fairreport.settings.particulars import Particulars, model_file
from fairreport.settings.policy import Policy
from fairreport.settings.reading import Reading
from fairreport.settings.setup import Setup, parse_policy, read_policy_file

if TYPE_CHECKING:
    from fairreport.keyword_types import AuditKeywords, CertifyKeywords


@takes_settings(Columns, Policy, Reading)
@progress.display("Reading")
def audit(
    data: Any,
    *,
    estimator: Any = None,
    features: Sequence[str] | None = None,
    policy: Policy | StrPath | None = None,
    **settings: "Unpack[AuditKeywords]",
) -> Audit:
    """Compare the groups' scores and outcomes with the limits of a policy.

    Parameters
    ----------
    data : path or table
        A file, folder or glob, a mapping of arrays, or a pandas, polars, Arrow, DuckDB, Dask or
        Spark frame.
    estimator : fitted estimator, optional
        A model that scores the rows, in place of `score`. A classifier's score is its probability
        of the favorable class, which `favorable_label` names unless the classes are a yes and a no.
    features : sequence of str, optional
        The columns that an estimator takes. By default, those it was fitted on.
    policy : Policy or path, optional
        A Policy or a TOML policy file. One from `delivery.sign_policy` cannot be overridden.
    **settings
        The columns, limits and reading options below. Each overrides the policy, unless it is None.

    Returns
    -------
    Audit
        The verdict and the findings. For a PDF, write ``certify(audit).save("certificate.pdf")``.

    Examples
    --------
    >>> data = {"sex": ["F", "M"] * 500, "score": [0.4, 0.6] * 500}
    >>> audit(data, score="score", group="sex", max_distance=0.05).verdict.value
    'outside'
    """
    from fairreport.engine.run import audit_table
    from fairreport.tables.estimators import scored_table

    setup, inputs = resolve_setup(policy, settings)
    data = read_if_piped(data)
    table, setup = scored_table(data, setup, estimator, features)
    _require_signed_settings(setup)
    record = _cite_signed_policy(audit_table(table, setup), setup)
    return Audit(record, files_read(inputs, data, table.paths))


@takes_settings(Columns, Policy, Reading)
@progress.display("Reading")
def audit_stages(
    data: Any,
    *,
    estimator: Any = None,
    features: Sequence[str] | None = None,
    policy: Policy | StrPath | None = None,
    **settings: "Unpack[AuditKeywords]",
) -> dict[str, Audit]:
    """Audit each stage of a process on the people who passed the stages before it.

    `stage` names the decision columns in order. Scores are audited with the first stage, on
    everyone. With `furthest_stage`, `stage` lists that column's values instead. The first is the
    one that everyone reached, and each later one is audited.

    Parameters
    ----------
    data : path or table
        As for `fairreport.audit`.
    estimator : fitted estimator, optional
        A model that scores the rows, in place of `score`.
    features : sequence of str, optional
        The columns that an estimator takes. By default, those it was fitted on.
    policy : Policy or path, optional
        A Policy or a TOML policy file.
    **settings
        The columns, limits and reading options below. Each overrides the policy, unless it is None.

    Returns
    -------
    dict of str to Audit
        An audit for each stage, by its column. `certify` takes this as it is.

    Examples
    --------
    >>> data = {"sex": ["F", "M"] * 3, "screen": [1, 1, 1, 1, 0, 0], "offer": [1, 1, 0, 0, 0, 0]}
    >>> audit_stages(data, stage=["screen", "offer"], group="sex")["offer"].rows.read
    4
    """
    from fairreport.engine.run import audit_each_stage
    from fairreport.tables.estimators import scored_table

    setup, inputs = resolve_setup(policy, settings)
    data = read_if_piped(data)
    table, setup = scored_table(data, setup, estimator, features)
    read = files_read(inputs, data, table.paths)
    _require_signed_settings(setup)
    records = audit_each_stage(table, setup)
    return {
        name: Audit(_cite_signed_policy(record, setup), read) for name, record in records.items()
    }


def _require_signed_settings(setup: Setup) -> None:
    """Refuse settings that depart from a signed policy, before any result is seen."""
    if setup.signed and (names := setup.departures(parse_policy(setup.signed.content, ""))):
        raise InputError(
            f"The policy is signed, so {', '.join(map(option, names))} cannot differ from it. "
            "Leave that out, or audit with the unsigned policy file."
        )


def _cite_signed_policy(record: AuditRecord, setup: Setup) -> AuditRecord:
    return record.model_copy(update={"signed_policy": setup.signed})


def resolve_setup(
    policy: Policy | StrPath | None, settings: Mapping[str, Any]
) -> tuple[Setup, tuple[Path, ...]]:
    """Apply keyword settings on top of a policy. Also return the policy's file, if any."""
    inputs: tuple[Path, ...] = ()
    if isinstance(policy, str | os.PathLike):
        path = Path(policy).expanduser()
        setup, inputs = read_policy_file(path), (path.absolute(),)
    elif policy is None or isinstance(policy, Policy):
        setup = Setup(policy or Policy())
    else:
        raise InputError(
            f"`policy` is a {type(policy).__name__}. Pass a Policy or the path of a TOML file."
        )
    return setup.updated(dict(settings)), inputs


@takes_settings(Particulars)
def certify(
    audit: Audit | Reviewed | Sequence[Audit | Reviewed] | Mapping[str, Audit | Reviewed],
    *,
    previous: Certificate | StrPath | None = None,
    **particulars: "Unpack[CertifyKeywords]",
) -> Certificate:
    """Issue a certificate of an audit, whatever its verdict.

    Parameters
    ----------
    audit : Audit, or a list or mapping of them
        For several audits in one certificate, pass a list, or a mapping from titles to audits. The
        results of `compare`, `explain` and `trend` stand for their audit, with a section more.
    previous : Certificate or path, optional
        The last certificate. A section then says what changed since, and page one says if the rules
        were loosened.
    **particulars
        What the certificate states and how it looks, as below. `logo`, `accent` and `paper`
        override the `theme`. `annex` may also be a mapping, and `logo` bytes.

    Returns
    -------
    Certificate
        Its `save` writes the files.

    Examples
    --------
    >>> data = {"sex": ["F", "M"] * 50, "hired": [0, 1, 1, 1] * 25}
    >>> result = audit(data, group="sex", decision="hired")
    >>> certify(result, system="Screening", date="2026-03-31").valid_until
    datetime.date(2027, 3, 31)
    """
    titled = _unpack_audits(audit)
    given: dict[str, Any] = dict(particulars)
    stated = Particulars(**given)
    contents = merge_into_chapters(
        (title, result.record, review) for title, result, review in titled
    )
    inputs = tuple(path for _, result, _ in titled for path in result._inputs)
    inputs += tuple(filter(None, [model_file(particulars.get("model"))]))
    if previous is not None:
        last = as_certificate(previous, option("previous"))
        contents = with_previous(contents, last.record, stated.date, stated.period, stated.system)
        inputs += last._inputs
    record = issue(contents, stated)
    if stated.theme:
        from fairreport.themes.custom_templates import draw_templates

        record = draw_templates(record, stated.theme.templates)
    return Certificate(record, inputs)


def _unpack_audits(audits: object) -> list[tuple[str | None, Audit, Review | None]]:
    """Unpack what `certify` was given into titles, audits and reviews."""
    if isinstance(audits, Mapping):
        titled = list(audits.items())
    else:
        results = audits if isinstance(audits, list | tuple) else [audits]
        titled = [(None, result) for result in results]
    if not titled:
        raise InputError("certify was given no audit. Pass the result of fairreport.audit.")
    for _, result in titled:
        if not isinstance(result, Audit | Reviewed):
            raise InputError(
                f"certify takes the result of fairreport.audit, not a {type(result).__name__}."
            )
    return [
        (title, result.audit, result.review)
        if isinstance(result, Reviewed)
        else (title, result, None)
        for title, result in titled
    ]


def as_certificate(given: object, role: str) -> Certificate:
    """Return a Certificate as it is, or load one from a path. `role` names the argument."""
    if isinstance(given, str | os.PathLike):
        return load(given)
    if not isinstance(given, Certificate):
        raise InputError(
            f"{role} takes a certificate or its file's path, not {quoted(type(given).__name__)}."
        )
    return given


@checks_keywords
def load(path: StrPath) -> Certificate:
    """Read a certificate from its PDF, HTML or JSON file. This does not check a signature.

    Parameters
    ----------
    path : path
        A file that `Certificate.save` or `delivery.sign` wrote.

    Returns
    -------
    Certificate
        The certificate, once its numbers and verdicts are found to agree.

    Examples
    --------
    >>> load("certificate.pdf").verdict  # doctest: +SKIP
    """
    file, place = Path(path).expanduser(), quoted(path)
    content = read_certificate_file(file)
    record = parse_certificate(embedded_json(content, place), place)
    require_consistent(record, place)
    source = file.absolute() if file.is_file() else Fingerprint.of(content)
    return Certificate(record, (source,), is_signed_pdf(content))
