"""`scan`: who is treated worst?"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, Unpack

from fairreport import api, progress
from fairreport.engine.designs.lists import cross_lists
from fairreport.engine.plan import Plan
from fairreport.engine.population import Population
from fairreport.engine.run import cross_controls
from fairreport.errors import InputError, option, quoted
from fairreport.keywords import takes_settings
from fairreport.output.inputs import files_read, read_if_piped
from fairreport.output.writing import StrPath
from fairreport.records.audit import AuditRecord
from fairreport.results import Audit, Reviewed
from fairreport.review.record import Review
from fairreport.review.scan import candidates
from fairreport.review.scan.candidates import MOST_CONDITIONS, Axis
from fairreport.review.scan.disclosure import protect_subgroups
from fairreport.review.scan.edges import coarse_edges, fine_edges, read_amounts
from fairreport.review.scan.follow_up import audit_settings
from fairreport.review.scan.measures import criteria_of
from fairreport.review.scan.record import ScanRecord, Trait
from fairreport.review.scan.search import MOST_SUBGROUPS, ProbablePair, Search, worst_first
from fairreport.settings.columns import Columns
from fairreport.settings.policy import Policy
from fairreport.settings.reading import Bands, Reading
from fairreport.settings.setup import Setup
from fairreport.tables.clean.bands import edges_by_column
from fairreport.tables.clean.filtering import filter_table
from fairreport.tables.clean.groups import Grouping
from fairreport.tables.estimators import scored_table
from fairreport.tables.read.opening import open_table
from fairreport.tables.roles import (
    apply_column_uses,
    attribute_names,
    check_one_role_each,
)
from fairreport.tables.table import Table, header_key
from fairreport.tables.tally.counting import count_people
from fairreport.tables.tally.margins import require_plain_counts

if TYPE_CHECKING:
    from fairreport.keyword_types import AuditKeywords


@dataclass(frozen=True, repr=False)
class Scan(Reviewed):
    """The result of `scan`, which has an example.

    `to_frame` has a row for each subgroup and measure that shows a gap, the worst first.

    Attributes
    ----------
    audit : Audit
        The plain audit of the same table, with each amount in a few bands.
    """

    _model: Mapping[str, Any] = field(default_factory=dict, compare=False)

    @property
    def record(self) -> ScanRecord:
        """All of the findings, as in the certificate's JSON."""
        assert self.review.scan
        return self.review.scan

    @property
    def settings(self) -> list[dict[str, Any]]:
        """For each row of `to_frame`, the keywords with which `fairreport.audit` audits it."""
        return [
            audit_settings(self.audit.record, subgroup) | dict(self._model)
            for subgroup, _ in self.record.gaps
        ]


@takes_settings(Columns, Policy, Reading)
@progress.display("Reading")
def scan(
    data: Any,
    *,
    context: str | Sequence[str] | None = None,
    estimator: Any = None,
    features: Sequence[str] | None = None,
    policy: Policy | StrPath | None = None,
    **settings: "Unpack[AuditKeywords]",
) -> Scan:
    """Search for the subgroups that are treated worse than everyone else.

    A subgroup has up to three conditions on the columns of `group`. An amount such as age is cut
    at round edges. The risk of reporting any gap that is not there is alpha, for the whole search.
    Finding nothing does not show that there is no gap.

    Parameters
    ----------
    data : path or table
        As for `fairreport.audit`.
    context : str or sequence of str, optional
        Columns such as product or region. The search is repeated within their values.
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
    Scan
        The subgroups, and the plain audit of the same table.

    Examples
    --------
    >>> data = {"sex": ["F"] * 1200 + ["M"] * 1200, "age": list(range(20, 80)) * 40}
    >>> data["hired"] = [sex == "M" or age < 60 for sex, age in zip(data["sex"], data["age"])]
    >>> scan(data, group=["sex", "age"], decision="hired").to_frame()["who"].to_list()
    ['sex F and age 60 or over']
    """
    setup, inputs = api.resolve_setup(policy, settings)
    within = Columns(group=context or ()).group
    data = read_if_piped(data)
    if estimator is None and features is None:
        table, model = open_table(data, setup.reading, [*setup.columns.names, *within]), {}
    else:
        table, setup = scored_table(data, setup, estimator, features)
        model = {"score": None, "estimator": estimator, "features": features}
    check_context(table, setup, within)
    fine, coarse = _choose_bands(table, setup, within, (*setup.columns.group, *within))
    table = replace(table, reading=table.reading.replace(bands=()))
    stated: dict[str, Any] = {**settings, "score": setup.columns.score, "bands": coarse}
    audit = api.audit(table, policy=policy, **stated).record
    review = Review(scan=scan_record(table, audit, within, fine))
    return Scan(Audit(audit, files_read(inputs, data, table.paths)), review, model)


def check_context(table: Table, setup: Setup, context: Sequence[str]) -> None:
    """Refuse a column of the context that the table lacks, or that has another role."""
    roles = [(role, name) for role, _ in setup.columns for name in setup.columns.names_of(role)]
    check_one_role_each(table, [*roles, *(("context", name) for name in context)])


def scan_of_audit(table: Table, audit: AuditRecord, context: tuple[str, ...]) -> ScanRecord:
    """Scan the people of a finished audit, whose groups and bands stay as they are."""
    setup = Setup(audit.policy, audit.columns, audit.reading)
    return scan_record(table, audit, context, _choose_bands(table, setup, context, context)[0])


def repeat_scan(data: Any, audit: AuditRecord, record: ScanRecord) -> ScanRecord:
    """Compute a recorded scan again, at its own edges."""
    table = open_table(data, audit.reading, [*audit.columns.names, *record.context])
    return scan_record(table, audit, record.context, record.bands)


def _searched_columns(columns: Columns, context: Sequence[str]) -> Columns:
    """Make the context's columns further attributes, so that one Tally has them all."""
    return columns.replace(group=(*columns.group, *context))


def _choose_bands(
    table: Table, setup: Setup, context: Sequence[str], to_cut: Sequence[str]
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Return the bands of the search, and the fewer ones of the plain audit.

    Each amount among the columns `to_cut` gets edges, unless the settings give it some.
    """
    columns, policy = setup.columns, setup.policy
    setup = replace(setup, columns=_searched_columns(columns, context))
    given = setup.reading.bands or table.reading.bands
    banded = edges_by_column(table, given, attribute_names(setup.columns))
    in_context = set(map(table.position, context))
    fine = list(given)
    coarse = [b for b in given if table.position(Bands.parse(b).column) not in in_context]
    table = apply_column_uses(table, setup)
    if setup.reading.where:
        table, _ = filter_table(table, setup.reading.where, setup)
    # A setting that names a column's values takes them for groups.
    named = [*banded, *policy.merge, *(entry.attribute for entry in policy.exclude)]
    named += columns.group_probabilities
    for name in to_cut:
        if header_key(name) in map(header_key, named):
            continue
        if (amounts := read_amounts(table, name, setup)) and (edges := fine_edges(amounts)):
            fine += Reading(bands={name: edges}).bands
            if name in columns.group:
                coarse += Reading(bands={name: coarse_edges(amounts, edges)}).bands
    return tuple(fine), tuple(coarse)


def scan_record(
    table: Table, audit: AuditRecord, context: tuple[str, ...], bands: tuple[str, ...]
) -> ScanRecord:
    """Search the table of an audit, with amounts cut at these bands."""
    columns = _searched_columns(audit.columns, context)
    setup = Setup(audit.policy, columns, audit.reading.replace(bands=bands))
    if audit.scale and audit.policy.resolution is None:
        setup = setup.updated({"resolution": audit.scale.resolution})
    tally = cross_lists(cross_controls(count_people(table, setup)))
    require_plain_counts(tally, "A scan")
    population = Population(replace(tally, attributes=()))
    plan = Plan(population, setup, audit.scale, audit.outcome, [], [], 0)
    if not (criteria := criteria_of(plan)):
        raise InputError(
            f"A scan needs to know which values of {quoted(columns.decision)} are the good ones. "
            f"Name them as {option('favorable')}."
        )
    progress.stage("Searching the subgroups")
    edges, audit_edges = (
        edges_by_column(table, entries, attribute_names(columns))
        for entries in (bands, audit.reading.bands)
    )
    known = [attribute for attribute in tally.attributes if not attribute.probable]
    combination, examples = candidates.number_combinations(known, len(tally.counts))
    axes = [Axis.of(attribute, examples, edges.get(attribute.name, ())) for attribute in known]
    protected = [axis for axis in axes if axis.name in audit.columns.group]
    within = [axis for axis in axes if axis not in protected]
    kinds: list[tuple[range, ProbablePair | None]] = [(range(1, MOST_CONDITIONS + 1), None)]
    for attribute in tally.attributes:
        if attribute.probable:
            kinds += [(range(MOST_CONDITIONS), p) for p in _probable_pairs(attribute, population)]
    families = [list(candidates.families(protected, within, sizes)) for sizes, _ in kinds]
    candidates.check_size(list(chain(*families)))
    excluded = _excluded_groups(audit, edges)
    searches = [
        Search(plan, criteria, of_kind, combination, excluded, probable)
        for of_kind, (_, probable) in zip(families, kinds, strict=True)
        if of_kind
    ]
    testable = [mask for search in searches for mask in search.testable.values()]
    tests = sum(int(mask.sum()) for mask in testable)
    alpha = audit.policy.alpha / (2 * max(tests, 1))
    found = [f for search in searches for f in islice(search.run(alpha), MOST_SUBGROUPS)]
    shown = worst_first(found)[:MOST_SUBGROUPS]
    return ScanRecord(
        context=context,
        bands=bands,
        measures=tuple(criterion.name for criterion in criteria),
        candidates=sum(int(mask.any(axis=0).sum()) for mask in testable),
        tests=tests,
        subgroups=protect_subgroups(shown, plan, audit, axes, audit_edges, combination),
        stopped_early=len(found) >= MOST_SUBGROUPS,
        sensitivity=tuple(searches[-1].sensitivity(alpha)),
    )


def _probable_pairs(attribute: Grouping, population: Population) -> list[ProbablePair]:
    """Pair each probable group with the largest of the others. The second largest comes last."""
    shares = population.probabilities.shares.round(9)
    first, second, *rest = sorted(range(len(shares)), key=lambda column: -shares[column])
    traits = [Trait(column=attribute.name, value=group) for group in attribute.groups]
    pairs = [(first, second), *((column, first) for column in (*rest, second))]
    return [ProbablePair((own, other), (traits[own], traits[other])) for own, other in pairs]


def _excluded_groups(audit: AuditRecord, edges: Mapping[str, Sequence[str]]) -> list[set[Trait]]:
    """List the conditions of each group that the policy leaves out of the verdict."""
    return [
        {
            candidates.band_traits(column, edges.get(column, ())).get(name)
            or Trait(column=column, value=name)
            for column, name in zip(attribute.columns, group.parts, strict=True)
        }
        for attribute in audit.attributes
        for group in attribute.groups
        if group.status == "excluded"
    ]
