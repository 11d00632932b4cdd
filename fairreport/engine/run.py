"""A whole audit: everyone pooled and each stratum or stage, with the optional sections."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from fairreport.engine.caveats import without_stratum
from fairreport.engine.disclosure import Plans, protected
from fairreport.engine.doubts.checks import (
    CHECKED,
    CHECKS,
    RECOUNTED,
    checked_tally,
    of_plan,
    of_verdict,
)
from fairreport.engine.doubts.direction import open_side
from fairreport.engine.doubts.other_readings import Pass
from fairreport.engine.findings import findings, with_doubts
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


def _crossed(columns: Iterable[NDArray[Any]], known: Mask) -> tuple[Indices, Indices]:
    """Number the combinations from 1, with 0 where not known, and find a cell of each."""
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


def with_controls_crossed(tally: Tally) -> Tally:
    """Turn the controls from attributes into the keys "control" and "profile"."""
    if not tally.controls:
        return tally
    first = len(tally.attributes) - len(tally.controls)
    controls = list(zip(tally.controls, tally.attributes[first:], strict=True))
    known = np.all([values.codes != MISSING for _, values in controls], axis=0)
    exact = [values.codes for control, values in controls if not control.balanced]
    amounts = [tally.keys[f"amount {c.name}"] for c, _ in controls if c.balanced]
    bands = [values.codes for control, values in controls if control.balanced]
    profile, cells = _crossed([*exact, *bands, *amounts], known)
    is_known = np.arange(len(cells)) > 0
    strata = _crossed((codes[cells] for codes in exact), is_known)[0]
    banded, examples = _crossed((codes[cells] for codes in (*exact, *bands)), is_known)
    return replace(
        tally,
        attributes=tally.attributes[:first],
        strata=tuple(replace(v, codes=v.codes[cells[examples[1:]]]) for _, v in controls),
        profiles=Profiles(strata, tuple(levels[cells].astype(np.intp) for levels in amounts)),
        bands=banded,
    ).with_keys(control=(banded - 1).take(profile), profile=profile)


class Analysis:
    """Audits one Tally under any number of policies, sorting and measuring only once."""

    def __init__(self, tally: Tally, setup: Setup) -> None:
        """After the groups, the Tally's attributes are the `by` column and then the controls."""
        tally = with_controls_crossed(tally)
        self._recounts, self._recounted = tally.recounts, dict[int, Analysis | None]()
        self._strata: dict[str, Population] = {}
        self._by = tally.attributes[-1].codes if setup.columns.by else None
        if setup.columns.by is None:
            self.pooled = Population(tally)
            return
        *attributes, by = tally.attributes
        tally = replace(tally, attributes=tuple(attributes))
        noted = without_stratum(tally, by)
        self.pooled = Population(replace(tally, notes=(*tally.notes, *noted)))
        for code, name in enumerate(by.groups):
            part = tally.taken(np.flatnonzero(by.codes == code))
            # A person's rows in other strata are no part of this one.
            own = {n.removesuffix(WITHIN): s for n, s in part.sums.items() if n.endswith(WITHIN)}
            part = replace(part, sums={**part.sums, **own}, known_rows=0, calibration=())
            if "person" in part.keys and len(part.counts):
                part = part.with_keys(person=dense_ranks(part.keys["person"]))
            part = replace(part, notes=(), weightless=(), read_as=None, rows_of_counts=None)
            self._strata[name] = Population(part, self.pooled, stratum=True)

    @property
    def populations(self) -> dict[str | None, Population]:
        """Everyone under None, and each stratum under its name."""
        return dict([(None, self.pooled), *self._strata.items()])

    def audit(self, setup: Setup, like: AuditRecord | None = None) -> AuditRecord:
        """Make a record that may be passed on. With `like`, withhold the figures that it does."""
        plans = self._plans(setup)
        return in_natural_order(protected(self._carried_out(plans, like), plans, self._by, like))

    def unprotected(self, setup: Setup) -> AuditRecord:
        """Make a record with every figure, which is not for a certificate."""
        return in_natural_order(self._carried_out(self._plans(setup)))

    def _plans(self, setup: Setup) -> Plans:
        plans = {name: make_plan(each, setup) for name, each in self.populations.items()}
        # Any stratum can make the verdict `outside`, so all share one correction.
        tests = sum(plan.tests for plan in plans.values())
        return {name: replace(plan, tests=tests) for name, plan in plans.items()}

    def _carried_out(self, plans: Plans, like: AuditRecord | None = None) -> AuditRecord:
        earlier = {None: like} | {s.name: s.audit for s in like.strata} if like else {}
        parts = {
            name: with_sections(plan, self._tried(name, plan, earlier.get(name)))
            for name, plan in plans.items()
        }
        strata = tuple(Stratum(name=n, audit=a) for n, a in parts.items() if n is not None)
        verdict = worst_verdict(parts[None].verdict, [stratum.audit.verdict for stratum in strata])
        return parts[None].model_copy(update={"strata": strata, "verdict": verdict})

    def _tried(self, stratum: str | None, plan: Plan, like: AuditRecord | None) -> AuditRecord:
        """Return the findings, with a doubt for each reading that overturns their verdict."""
        audit = findings(plan)
        passing = Pass.of(plan, audit, partial(self._recounted_plans, stratum, plan.setup))
        doubts = list(of_verdict(audit.verdict, passing))
        # A copy of the data may lack the column that raised a doubt, and the doubt still stands.
        carried = [c for c in (like.caveats if like else ()) if c.code in RECOUNTED]
        doubts += [c for c in carried if c.code not in {doubt.code for doubt in doubts}]
        return with_doubts(audit, doubts) if doubts else audit

    def _recounted_plans(
        self, stratum: str | None, setup: Setup, code: str
    ) -> Iterator[tuple[Recount, Plan | None]]:
        for at, recount in enumerate(self._recounts()):
            doubt, table, roles, _ = recount
            if doubt.code == code:
                other, plan = replace(setup, columns=setup.columns.replace(**roles)), None
                with suppress(InputError):
                    if at not in self._recounted:
                        self._recounted[at] = None
                        self._recounted[at] = Analysis(
                            count_people(table, replace(other, reading=table.reading)), other
                        )
                    if (analysis := self._recounted[at]) and stratum in analysis.populations:
                        plan = make_plan(analysis.populations[stratum], other)
                if plan or code != "unused_count":  # A column that cannot be counted is no count.
                    yield recount, plan


def audited(table: Table, setup: Setup) -> AuditRecord:
    return Analysis(checked_tally(table, setup), setup).audit(setup)


def stage_audits(table: Table, setup: Setup) -> dict[str, AuditRecord]:
    return at_each_stage(setup, lambda own: audited(table, own))


def at_each_stage(setup: Setup, run: Callable[[Setup], T]) -> dict[str, T]:
    if not setup.columns.stage:
        raise InputError(
            f"Name the column of decisions of each stage, in order, as {option('stage')}."
        )
    if setup.columns.decision:
        raise InputError(
            f"Each stage is its own decision, so leave out {option('decision')}. "
            "For one stage alone, pass both to fairreport.audit."
        )
    found: dict[str, T] = {}
    for name in setup.columns.stage:
        own = setup.at_stage(name)
        try:
            found[name] = run(own)
        except InputError as error:
            if not found:
                raise
            raise InputError(f"At the stage {quoted(name)}: {error.marked_message}") from None
    return found


def possible_doubts(plan: Plan, *, sides: bool = True) -> list[Caveat]:
    """Return the caveats of the checks, and those of which the table only shows a sign."""
    tally = plan.population.tally
    signs = [recount.doubt for recount in tally.recounts() if recount.roles and not recount.faint]
    signs += (Caveat(code=code, **fields) for code, fields in open_side(plan) if sides)
    found = (*signs, *of_plan(plan), *tally.notes)
    return [caveat for caveat in found if caveat.code in CHECKED and caveat.code not in ABOUT_GAPS]


def likely_answers(table: Table, setup: Setup) -> tuple[int, list[tuple[Caveat, str, object]]]:
    """The number of people, and each caveat with its setting and a likely value or None."""
    pooled = Analysis(checked_tally(table, setup), setup).pooled
    checks = {check.code: check for check in CHECKS}
    # Neither side is the likely one, and a first policy file asks for it anyway.
    caveats = possible_doubts(make_plan(pooled, setup), sides=False)
    found = [(c, checks[c.code].setting, checks[c.code].answer(c)) for c in caveats]
    return pooled.everyone.people, found
