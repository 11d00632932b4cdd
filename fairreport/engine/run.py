"""Running a whole audit: everyone pooled, each stratum and each stage."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from fairreport.engine.caveats import unknown_stratum_caveats
from fairreport.engine.designs.lists import cross_lists
from fairreport.engine.disclosure import Plans, protect_audit
from fairreport.engine.doubts.checks import (
    CHECK_CODES,
    CHECKS,
    RECOUNT_CHECKS,
    checked_tally,
    plan_caveats,
    verdict_caveats,
)
from fairreport.engine.doubts.direction import open_side
from fairreport.engine.doubts.other_readings import PendingVerdict
from fairreport.engine.findings import run_plan, with_doubts
from fairreport.engine.optional_sections import with_sections
from fairreport.engine.plan import Plan, make_plan
from fairreport.engine.population import Population
from fairreport.errors import InputError, option, quoted
from fairreport.records.audit import AuditRecord, Stratum
from fairreport.records.findings import Caveat
from fairreport.records.ordering import in_natural_order
from fairreport.records.verdicts import worst_verdict
from fairreport.settings.caveat_codes import ABOUT_GAPS
from fairreport.settings.setup import Setup
from fairreport.stats.balancing import Profiles
from fairreport.stats.sample import Indices, Mask
from fairreport.tables.clean.groups import MISSING
from fairreport.tables.table import Table
from fairreport.tables.tally.cells import Recount, Tally
from fairreport.tables.tally.counting import count_people
from fairreport.tables.tally.design_rows import WITHIN
from fairreport.tables.tally.streaming import dense_ranks

T = TypeVar("T")
# How a summary table was read, which the pages of each stratum need to know.
_OF_EVERY_STRATUM = ("rates_rounded", "separate_rows")


class Analysis:
    """One Tally, ready to be audited under many policies while it is sorted only once."""

    def __init__(self, tally: Tally, setup: Setup) -> None:
        """Split the Tally into strata. Its attributes are the groups, `by` and the controls."""
        tally = cross_lists(cross_controls(tally))
        self._recounts, self._recounted = tally.recounts, dict[int, Analysis | None]()
        self._strata: dict[str, Population] = {}
        self._by = tally.attributes[-1].codes if setup.columns.by else None
        if setup.columns.by is None:
            self.pooled = Population(tally)
            return
        *attributes, by = tally.attributes
        tally = replace(tally, attributes=tuple(attributes))
        noted = unknown_stratum_caveats(tally, by)
        self.pooled = Population(replace(tally, notes=(*tally.notes, *noted)))
        for code, name in enumerate(by.groups):
            part = tally.take(np.flatnonzero(by.codes == code))
            # A person's rows in other strata are no part of this one.
            within = {n.removesuffix(WITHIN): s for n, s in part.sums.items() if n.endswith(WITHIN)}
            part = replace(part, sums={**part.sums, **within}, known_rows=0, calibration=())
            if "person" in part.keys and len(part.counts):
                part = part.with_keys(person=dense_ranks(part.keys["person"]))
            notes = tuple(note for note in tally.notes if note.code in _OF_EVERY_STRATUM)
            part = replace(part, notes=notes, weightless=(), read_as=None, rows_of_counts=None)
            self._strata[name] = Population(part, self.pooled, stratum=True)

    @property
    def populations(self) -> dict[str | None, Population]:
        """Everyone under None, and each stratum under its name."""
        return dict([(None, self.pooled), *self._strata.items()])

    def audit(self, setup: Setup, like: AuditRecord | None = None) -> AuditRecord:
        """Return the audit's record, without figures that would expose a few people.

        With `like`, withhold the same figures as that record does.
        """
        plans = self._plans(setup)
        return in_natural_order(protect_audit(self._run_plans(plans, like), plans, self._by, like))

    def unprotected(self, setup: Setup) -> AuditRecord:
        """Return the record with every figure, which must not go into a certificate."""
        return in_natural_order(self._run_plans(self._plans(setup)))

    def _plans(self, setup: Setup) -> Plans:
        """Make a plan for everyone and for each stratum."""
        plans = {
            name: make_plan(population, setup) for name, population in self.populations.items()
        }
        # Any stratum can make the verdict `outside`, so all share one correction.
        tests = sum(plan.tests for plan in plans.values())
        return {name: replace(plan, tests=tests) for name, plan in plans.items()}

    def _run_plans(self, plans: Plans, like: AuditRecord | None = None) -> AuditRecord:
        """Run each plan, and join the strata's records to the pooled one."""
        earlier = {None: like} | {s.name: s.audit for s in like.strata} if like else {}
        parts = {
            name: with_sections(plan, self._run_with_doubts(name, plan, earlier.get(name)))
            for name, plan in plans.items()
        }
        strata = tuple(Stratum(name=n, audit=a) for n, a in parts.items() if n is not None)
        verdict = worst_verdict(parts[None].verdict, [stratum.audit.verdict for stratum in strata])
        return parts[None].model_copy(update={"strata": strata, "verdict": verdict})

    def _run_with_doubts(
        self, stratum: str | None, plan: Plan, like: AuditRecord | None
    ) -> AuditRecord:
        """Run one plan, and add a doubt for each other reading that overturns its verdict."""
        audit = run_plan(plan)
        pending = PendingVerdict.of(
            plan, audit, partial(self._recounted_plans, stratum, plan.setup)
        )
        doubts = list(verdict_caveats(audit.verdict, pending))
        # A copy of the data may lack the column that raised a doubt, and the doubt still stands.
        carried = [c for c in (like.caveats if like else ()) if c.code in RECOUNT_CHECKS]
        doubts += [c for c in carried if c.code not in {doubt.code for doubt in doubts}]
        return with_doubts(audit, doubts) if doubts else audit

    def _recounted_plans(
        self, stratum: str | None, setup: Setup, code: str
    ) -> Iterator[tuple[Recount, Plan | None]]:
        """Yield each other way to count the table that has this doubt's code, with its plan."""
        for index, recount in enumerate(self._recounts()):
            doubt, table, roles, _ = recount
            if doubt.code == code:
                changed, plan = replace(setup, columns=setup.columns.replace(**roles)), None
                with suppress(InputError):
                    if index not in self._recounted:
                        self._recounted[index] = None
                        self._recounted[index] = Analysis(
                            count_people(table, replace(changed, reading=table.reading)), changed
                        )
                    if (analysis := self._recounted[index]) and stratum in analysis.populations:
                        plan = make_plan(analysis.populations[stratum], changed)
                if plan or code != "unused_count":  # An unreadable column is not a count.
                    yield recount, plan


def analyze_table(table: Table, setup: Setup) -> Analysis:
    """Count a table's people, ready to be audited."""
    return Analysis(checked_tally(table, setup), setup)


def audit_table(table: Table, setup: Setup) -> AuditRecord:
    """Count a table's people and audit them."""
    return analyze_table(table, setup).audit(setup)


def audit_each_stage(table: Table, setup: Setup) -> dict[str, AuditRecord]:
    """Audit each stage of a process, and return the records by stage."""
    return at_each_stage(setup, lambda stage_setup: audit_table(table, stage_setup))


def at_each_stage(setup: Setup, run: Callable[[Setup], T]) -> dict[str, T]:
    """Call `run` with the setup of each stage in order, and return the results by stage."""
    if not (setup.columns.stage or setup.columns.furthest_stage):
        raise InputError(
            f"Name the column of decisions of each stage, in order, as {option('stage')}."
        )
    if not setup.columns.audited_stages:
        raise InputError(
            f"With {option('furthest_stage')}, {option('stage')} lists its values in order. The "
            "first is the one that everyone reached, such as Applied, so give two or more."
        )
    if setup.columns.decision:
        raise InputError(
            f"Each stage is its own decision, so leave out {option('decision')}. "
            "For one stage alone, pass both to fairreport.audit."
        )
    results: dict[str, T] = {}
    for name in setup.columns.audited_stages:
        stage_setup = setup.at_stage(name)
        try:
            results[name] = run(stage_setup)
        except InputError as error:
            if not results:
                raise
            raise InputError(f"At the stage {quoted(name)}: {error.marked_message}") from None
    return results


def possible_doubts(plan: Plan, *, sides: bool = True) -> list[Caveat]:
    """Return the doubts that an audit could raise, without computing its verdict."""
    tally = plan.population.tally
    signs = [recount.doubt for recount in tally.recounts() if recount.roles and not recount.faint]
    signs += (Caveat(code=code, **fields) for code, fields in open_side(plan) if sides)
    caveats = (*signs, *plan_caveats(plan), *tally.notes)
    return [
        caveat for caveat in caveats if caveat.code in CHECK_CODES and caveat.code not in ABOUT_GAPS
    ]


def suggest_settings(table: Table, setup: Setup) -> tuple[int, list[tuple[Caveat, str, object]]]:
    """Count the people, and list each possible doubt with its setting and a likely value."""
    pooled = analyze_table(table, setup).pooled
    checks = {check.code: check for check in CHECKS}
    # Neither side is the likely one, and a first policy file asks for it anyway.
    caveats = possible_doubts(make_plan(pooled, setup), sides=False)
    suggestions = [(c, checks[c.code].setting, checks[c.code].answer(c)) for c in caveats]
    return pooled.everyone.people, suggestions


def cross_controls(tally: Tally) -> Tally:
    """Replace the controls among the attributes by the keys "control" and "profile".

    A profile is a combination of all the controls' values. "control" has the amounts in bands.
    """
    if not tally.controls:
        return tally
    first = len(tally.attributes) - len(tally.controls)
    controls = list(zip(tally.controls, tally.attributes[first:], strict=True))
    known = np.all([values.codes != MISSING for _, values in controls], axis=0)
    exact = [values.codes for control, values in controls if not control.balanced]
    amounts = [tally.keys[f"amount {c.name}"] for c, _ in controls if c.balanced]
    bands = [values.codes for control, values in controls if control.balanced]
    profile, cells = _number_combinations([*exact, *bands, *amounts], known)
    is_known = np.arange(len(cells)) > 0
    strata = _number_combinations((codes[cells] for codes in exact), is_known)[0]
    banded, examples = _number_combinations((codes[cells] for codes in (*exact, *bands)), is_known)
    return replace(
        tally,
        attributes=tally.attributes[:first],
        strata=tuple(replace(v, codes=v.codes[cells[examples[1:]]]) for _, v in controls),
        profiles=Profiles(strata, tuple(levels[cells].astype(np.intp) for levels in amounts)),
        bands=banded,
    ).with_keys(control=(banded - 1).take(profile), profile=profile)


def _number_combinations(columns: Iterable[NDArray[Any]], known: Mask) -> tuple[Indices, Indices]:
    """Number the columns' combinations from 1, with 0 for unknown, and find a cell of each."""
    codes = known.astype(np.int64)
    for values in columns:
        joint = codes * (int(values.max()) + 2)
        joint += values
        joint *= known
        # Only the combinations that occur are numbered, or several controls would overflow.
        codes = dense_ranks(np.append(joint, 0))[:-1]
    cells = np.zeros(codes.max() + 1, dtype=np.intp)
    cells[codes] = np.arange(len(codes))
    return codes, cells
