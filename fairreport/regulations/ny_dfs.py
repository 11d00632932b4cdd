"""Insurance Circular Letter No. 7 (2024) of New York's Department of Financial Services."""

from collections.abc import Iterator

from fairreport.records.audit import AuditRecord
from fairreport.records.findings import Comparison, Estimate
from fairreport.regulations.annex_items import (
    Case,
    Item,
    Rule,
    comparison,
    drivers,
    history,
    other_models,
)
from fairreport.report.document import Cell, TableBlock
from fairreport.report.sections.details import pair_cell
from fairreport.report.truncation import TABLE, choose, rest_note
from fairreport.report.wording.findings import confidence
from fairreport.report.wording.rounding import ABSENT, Rounder, pvalue, share
from fairreport.report.wording.terms import in_percent
from fairreport.report.wording.translation import Phrase, joined, say, say_as
from fairreport.report.wording.words import series, shown

_ODDS, _EFFECT, _T = Rounder(2, (0, 1)), Rounder(1, (0,)), Rounder(2)


def tested(audit: AuditRecord) -> list[Comparison]:
    return [e for e in audit.comparisons if e.selection and e.selection.marginal_effect]


def denial_tables(audit: AuditRecord) -> Iterator[TableBlock]:
    head = (say("Comparison"), say("Denial rate"), say("Odds ratio"), say("Marginal effect"))
    meaning = say(
        "A denial is any outcome but the favorable one. The marginal effect is the group’s rate "
        "of denial less the reference’s, in percentage points. No verdict rests on these figures."
    )
    if counted := tested(audit):
        chosen = choose(audit, counted, TABLE)
        method = say(
            "Intervals are at {level}, and are not corrected for the number of groups. Welch’s t "
            "tests the gap in mean scores, or in outcomes where scores are lacking. It is positive "
            "where the group’s mean is the less favorable.",
            level=confidence(audit),
        )
        yield TableBlock(
            say("Denials, with nothing held equal"),
            (*head, say_as("test statistic", "Welch’s t")),
            tuple(_counted_row(audit, each) for each in chosen.shown),
            joined(rest_note(chosen), meaning, method),
        )
    if rated := [comparison for comparison in audit.comparisons if _allowed_for(audit, comparison)]:
        chosen = choose(audit, rated, TABLE)
        method = say("They follow from the audit’s estimated rates, and have no intervals.")
        inferred = say("With inferred groups, the true gap may be wider.")
        yield TableBlock(
            say("Denials, as the audit weighted or matched people"),
            head,
            tuple(_estimated_row(audit, each) for each in chosen.shown),
            joined(
                rest_note(chosen),
                meaning,
                method,
                inferred if audit.columns.group_probabilities else "",
            ),
        )


def _rates(own: tuple[float, float], other: tuple[float, float]) -> Cell:
    first, second = (share(total - favored, total) for favored, total in (own, other))
    return Cell(first, say_as("two rates", "against {other}", other=second))


def _cell(found: Estimate | None, number: Rounder) -> Cell:
    found = found or Estimate()
    return Cell(number.point(found.estimate), number.span(found.interval))


def _effect(found: Estimate | None) -> Cell:
    """In percentage points, as the rates beside it are in percent."""
    if not found or found.estimate is None:
        return Cell(ABSENT)
    cell = _cell(in_percent(found), _EFFECT)
    return Cell(say_as("percentage points", "{limit} points", limit=cell.text), cell.detail)


def _counted_row(audit: AuditRecord, comparison: Comparison) -> tuple[Cell, ...]:
    tests = comparison.selection
    assert tests
    chance = pvalue(tests.t_pvalue, audit.policy.alpha)
    return (
        pair_cell(audit, comparison),
        _rates(*((each.favorable or 0, each.decided) for each in audit.groups_in(comparison))),
        _cell(tests.denial_odds_ratio, _ODDS),
        _effect(tests.marginal_effect),
        Cell(_T.point(tests.t), say("p-value {value}", value=chance)),
    )


def _allowed_for(audit: AuditRecord, comparison: Comparison) -> bool:
    matching = comparison.matching
    if not audit.design or (matching and not (matching.group and matching.reference)):
        return False
    return all(e.status == "assessed" and e.rate is not None for e in audit.groups_in(comparison))


def _estimated_row(audit: AuditRecord, comparison: Comparison) -> tuple[Cell, ...]:
    own, other = (each.rate or 0.0 for each in audit.groups_in(comparison))
    below = own * (1 - other)
    return (
        pair_cell(audit, comparison),
        _rates((own, 1), (other, 1)),
        Cell(_ODDS.point((1 - own) * other / below if below else None)),
        _effect(Estimate(estimate=round(other - own, 12))),
    )


def _proxies(case: Case) -> Iterator[str]:
    yield say("No input of the model was tested as a proxy.")


def _adverse_effects(case: Case) -> Iterator[str]:
    yield from comparison(case)
    if case.audit.columns.group_probabilities:
        yield say("Membership of some groups is inferred, and not observed.")
    if controls := case.audit.columns.control:
        yield say("It holds {controls} equal.", controls=series(map(shown, controls)))
    else:
        yield say("It holds nothing equal, so the people compared may differ in their risk.")


def _measures(case: Case) -> Iterator[str]:
    yield say("The adverse impact ratio is the impact ratio on the front page.")
    if any(denial_tables(case.audit)):
        yield say(
            "Odds ratios of denial and the marginal effect of belonging to a group are at the "
            "end of this annex."
        )
    if tested(case.audit):
        yield say(
            "The t-tests are there too. Z and the standardized mean difference are in the section "
            "“{title}”.",
            title=say("Selection rates and classical tests"),
        )
    else:
        yield say(
            "Z, t and the standardized mean difference are not given. They need enough "
            "independent people of known group and equal weight."
        )


RULE = Rule(
    Phrase("Annex: New York’s Insurance Circular Letter No. 7 (2024)"),
    Phrase(
        "This annex concerns what New York’s Department of Financial Services expects of insurers "
        "that use artificial intelligence or external consumer data in underwriting and pricing."
    ),
    {
        "proxies": Item(
            Phrase("Proxies"),
            Phrase(
                "Show that external consumer data do not serve as a proxy for a protected class."
            ),
            _proxies,
            Phrase("Which external data are used, and how each was assessed as a proxy."),
        ),
        "adverse_effects": Item(
            Phrase("Step 1: adverse effects"),
            Phrase(
                "Assess whether the system has disproportionate adverse effects on a protected "
                "class. Membership may come from available data, or be reasonably inferred."
            ),
            _adverse_effects,
            Phrase(
                "Which protected classes were assessed, why any other was not, and the insurer’s "
                "conclusion."
            ),
        ),
        "rationale": Item(
            Phrase("Step 2: a legitimate rationale"),
            Phrase("Where there is such an effect, assess whether it has a legitimate rationale."),
            lambda case: (),
            Phrase("The rationale for each adverse effect, or that no such effect was found."),
        ),
        "alternatives": Item(
            Phrase("Step 3: a less discriminatory alternative"),
            Phrase(
                "Where there is a rationale, search for a less discriminatory alternative that "
                "meets the same objective, and repeat the search at least once a year."
            ),
            other_models,
            Phrase("How alternatives were sought, what was decided, and when the next search is."),
        ),
        "measures": Item(
            Phrase("Statistical measures"),
            Phrase(
                "Use several measures, such as the adverse impact ratio, denials odds ratios, "
                "marginal effects, standardized mean differences, and z- and t-tests."
            ),
            _measures,
            Phrase(
                "Why these measures and limits were chosen, and any marginal effects of the "
                "model’s own variables, which this audit does not see."
            ),
        ),
        "drivers": Item(
            Phrase("Drivers of disparity"),
            Phrase("Among those measures, identify the variables that drive a disparity."),
            drivers,
            Phrase("Which variables drive each gap, and what was decided about them."),
        ),
        "schedule": Item(
            Phrase("When to test"),
            Phrase(
                "Test before the system goes into production, regularly after that, and whenever "
                "it changes materially. Keep the documentation for the Department."
            ),
            history,
            Phrase("The dates of past tests, the schedule, and where the records are kept."),
        ),
        "explanation": Item(
            Phrase("Explaining the system"),
            Phrase(
                "Be able to explain how the system operates, and how its variables are logically "
                "related to a person’s risk."
            ),
            lambda case: (),
            Phrase("That explanation, or the document that holds it."),
        ),
    },
    denial_tables,
)
