"""Insurance Circular Letter No. 7 (2024) of New York's Department of Financial Services."""

from collections.abc import Iterator

from fairreport.records.audit import AuditRecord
from fairreport.records.findings import Comparison, Estimate, SelectionTests
from fairreport.regulations.annex_items import (
    AnnexContext,
    Regulation,
    Requirement,
    describe_comparison,
    describe_drivers,
    describe_history,
    describe_other_models,
    see_section,
)
from fairreport.report.document import Cell, TableBlock
from fairreport.report.sections.details import pair_cell
from fairreport.report.truncation import TABLE_CAP, choose_comparisons, rest_note
from fairreport.report.wording.findings import confidence
from fairreport.report.wording.rounding import ABSENT, Rounder, pvalue, share
from fairreport.report.wording.terms import in_percent
from fairreport.report.wording.translation import Phrase, join_sentences, say, say_as
from fairreport.report.wording.words import has_outcome, join_list, safe_text, score_name

_ODDS, _EFFECT, _T = Rounder(2, (0, 1)), Rounder(1, (0,)), Rounder(2)


def _tested_comparisons(audit: AuditRecord) -> list[Comparison]:
    """Return the comparisons that have classical tests, which need plain counts."""
    return [
        comparison
        for comparison in audit.comparisons
        if comparison.selection and comparison.selection.marginal_effect
    ]


def _tables(audit: AuditRecord) -> Iterator[TableBlock]:
    """Yield the tables of denials or, if nothing says who is denied, of the scores alone."""
    return _denial_tables(audit) if has_outcome(audit) else _score_tables(audit)


def _score_tables(audit: AuditRecord) -> Iterator[TableBlock]:
    """Yield the table of the gap in mean scores, if there are tests of it."""
    if not (tested := _tested_comparisons(audit)):
        return
    chosen = choose_comparisons(audit, tested, TABLE_CAP)
    rows = tuple(
        (
            pair_cell(audit, comparison),
            Cell(_T.point(tests.standardized_difference)),
            _t_cell(audit, tests),
        )
        for comparison in chosen.shown
        if (tests := comparison.selection)
    )
    meaning = say(
        "The standardized difference is the group’s average minus the comparison group’s, in "
        "standard deviations. Welch’s t is positive where the group fares worse. No verdict rests "
        "on these figures."
    )
    yield TableBlock(
        say("Average {score}, with nothing held equal", score=score_name(audit)),
        (
            say("Comparison"),
            say("Standardized mean difference"),
            say_as("test statistic", "Welch’s t"),
        ),
        rows,
        join_sentences(rest_note(chosen), meaning),
    )


def _t_cell(audit: AuditRecord, tests: SelectionTests) -> Cell:
    chance = pvalue(tests.t_pvalue, audit.policy.alpha)
    return Cell(_T.point(tests.t), say("p-value {value}", value=chance))


def _denial_tables(audit: AuditRecord) -> Iterator[TableBlock]:
    """Yield the tables of denial rates, odds ratios and marginal effects."""
    head = (say("Comparison"), say("Denial rate"), say("Odds ratio"), say("Marginal effect"))
    meaning = say(
        "A denial is any outcome but the favorable one. The marginal effect is the group’s denial "
        "rate minus the comparison group’s. No verdict rests on these figures."
    )
    if counted := _tested_comparisons(audit):
        chosen = choose_comparisons(audit, counted, TABLE_CAP)
        method = say(
            "Each likely range has {level} confidence, taken on its own. Welch’s t tests the gap "
            "in average scores, or without scores in outcomes. It is positive where the group "
            "fares worse.",
            level=confidence(audit),
        )
        yield TableBlock(
            say("Denials, with nothing held equal"),
            (*head, say_as("test statistic", "Welch’s t")),
            tuple(_counted_row(audit, comparison) for comparison in chosen.shown),
            join_sentences(rest_note(chosen), meaning, method),
        )
    if rated := [
        comparison for comparison in audit.comparisons if _has_adjusted_rates(audit, comparison)
    ]:
        chosen = choose_comparisons(audit, rated, TABLE_CAP)
        method = say("They are estimates, and their margin of error is not given.")
        inferred = say("With inferred groups, the true gap may be wider.")
        yield TableBlock(
            say("Denials, as the audit weighted or matched people"),
            head,
            tuple(_estimated_row(audit, comparison) for comparison in chosen.shown),
            join_sentences(
                rest_note(chosen),
                meaning,
                method,
                inferred if audit.columns.group_probabilities else "",
            ),
        )


def _denial_rates_cell(group: tuple[float, float], reference: tuple[float, float]) -> Cell:
    """Make the cell of two denial rates, each from a favorable count and a total."""
    first, second = (share(total - favored, total) for favored, total in (group, reference))
    return Cell(first, say("compared with {other}", other=second))


def _estimate_cell(estimate: Estimate | None, rounder: Rounder) -> Cell:
    estimate = estimate or Estimate()
    return Cell(rounder.point(estimate.estimate), rounder.span(estimate.interval))


def _effect_cell(effect: Estimate | None) -> Cell:
    """Make the cell of a marginal effect, in percentage points as the rates are in percent."""
    if not effect or effect.estimate is None:
        return Cell(ABSENT)
    cell = _estimate_cell(in_percent(effect), _EFFECT)
    return Cell(say_as("percentage points", "{limit} points", limit=cell.text), cell.detail)


def _counted_row(audit: AuditRecord, comparison: Comparison) -> tuple[Cell, ...]:
    tests = comparison.selection
    assert tests
    return (
        pair_cell(audit, comparison),
        _denial_rates_cell(
            *((group.favorable or 0, group.decided) for group in audit.groups_in(comparison))
        ),
        _estimate_cell(tests.denial_odds_ratio, _ODDS),
        _effect_cell(tests.marginal_effect),
        _t_cell(audit, tests),
    )


def _has_adjusted_rates(audit: AuditRecord, comparison: Comparison) -> bool:
    """Tell whether both groups have a rate from a weighted or matched design."""
    matching = comparison.matching
    if not audit.design or (matching and not (matching.group and matching.reference)):
        return False
    return all(
        group.status == "assessed" and group.rate is not None
        for group in audit.groups_in(comparison)
    )


def _estimated_row(audit: AuditRecord, comparison: Comparison) -> tuple[Cell, ...]:
    rate, reference_rate = (group.rate or 0.0 for group in audit.groups_in(comparison))
    denominator = rate * (1 - reference_rate)
    return (
        pair_cell(audit, comparison),
        _denial_rates_cell((rate, 1), (reference_rate, 1)),
        Cell(_ODDS.point((1 - rate) * reference_rate / denominator if denominator else None)),
        _effect_cell(Estimate(estimate=round(reference_rate - rate, 12))),
    )


def _proxies(context: AnnexContext) -> Iterator[str]:
    yield say("No input of the model was tested as a proxy.")


def _adverse_effects(context: AnnexContext) -> Iterator[str]:
    yield from describe_comparison(context)
    if context.audit.columns.group_probabilities:
        yield say("Who belongs to some of the groups was estimated, and is not known.")
    if controls := context.audit.columns.control:
        yield say("It holds {controls} equal.", controls=join_list(map(safe_text, controls)))
    elif divisor := context.audit.columns.relative_to:
        sentence = Phrase("It divides each score by {divisor}, which it takes as given.")
        yield sentence(divisor=safe_text(divisor))
    else:
        yield say("It holds nothing equal, so the people compared may differ in their risk.")


def _measures(context: AnnexContext) -> Iterator[str]:
    audit = context.audit
    if has_outcome(audit):
        yield say("The ratio on page one is the adverse impact ratio.")
    else:
        yield say("No cutoff or decision was given, so the measures of denials do not apply.")
    if any(_tables(audit)):
        yield say("This annex ends with further measures.")
    if not _tested_comparisons(audit):
        yield say(
            "Z, t and the standardized mean difference are not given. They need enough "
            "independent people of known group and equal weight."
        )
    elif has_outcome(audit):
        yield see_section(say("Selection rates and classical tests"))


RULE = Regulation(
    Phrase("Annex: New York’s Insurance Circular Letter No. 7 (2024)"),
    Phrase(
        "This annex concerns what New York’s Department of Financial Services expects of insurers "
        "that use artificial intelligence or external consumer data in underwriting and pricing."
    ),
    {
        "proxies": Requirement(
            Phrase("Proxies"),
            Phrase(
                "Show that external consumer data do not serve as a proxy for a protected class."
            ),
            _proxies,
            Phrase("Which external data are used, and how each was assessed as a proxy."),
        ),
        "adverse_effects": Requirement(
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
        "rationale": Requirement(
            Phrase("Step 2: a legitimate rationale"),
            Phrase("Where there is such an effect, assess whether it has a legitimate rationale."),
            lambda context: (),
            Phrase("The rationale for each adverse effect, or that no such effect was found."),
        ),
        "alternatives": Requirement(
            Phrase("Step 3: a less discriminatory alternative"),
            Phrase(
                "Where there is a rationale, search for a less discriminatory alternative that "
                "meets the same objective, and repeat the search at least once a year."
            ),
            describe_other_models,
            Phrase("How alternatives were sought, what was decided, and when the next search is."),
        ),
        "measures": Requirement(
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
        "drivers": Requirement(
            Phrase("Drivers of disparity"),
            Phrase("Among those measures, identify the variables that drive a disparity."),
            describe_drivers,
            Phrase("Which variables drive each gap, and what was decided about them."),
        ),
        "schedule": Requirement(
            Phrase("When to test"),
            Phrase(
                "Test before the system goes into production, regularly after that, and whenever "
                "it changes materially. Keep the documentation for the Department."
            ),
            describe_history,
            Phrase("The dates of past tests, the schedule, and where the records are kept."),
        ),
        "explanation": Requirement(
            Phrase("Explaining the system"),
            Phrase(
                "Be able to explain how the system operates, and how its variables are logically "
                "related to a person’s risk."
            ),
            lambda context: (),
            Phrase("That explanation, or the document that holds it."),
        ),
    },
    _tables,
)
