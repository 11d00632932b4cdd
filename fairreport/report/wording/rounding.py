"""Numbers as text. Bounds round outward, and no number is rounded onto or across a limit."""

import math
import re
import unicodedata
from dataclasses import dataclass, replace
from datetime import date
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_UP, Context, Decimal, localcontext

from babel.dates import format_date
from babel.numbers import format_decimal, get_decimal_symbol

from fairreport.records.audit import AuditRecord
from fairreport.records.findings import Interval
from fairreport.report.wording.translation import Phrase, language, say, say_as
from fairreport.settings.measures import Measure
from fairreport.settings.policy import Policy

ABSENT = "–"
# Translators: in place of a number that may be infinite.
UNBOUNDED = Phrase("unbounded")
_MOST_FIGURES = 7
_EXACT = Context(prec=800)


@dataclass(frozen=True)
class Rounder:
    """A rule for rounding and writing numbers: digits, unit, and limits never to cross."""

    digits: int
    landmarks: tuple[float, ...] = ()
    """Digits are added until a number stands on its true side of each of these."""
    unit: str | None = None
    as_percent: bool = False

    def point(self, value: float | None) -> str:
        """Write an estimate, rounded to the nearest."""
        return ABSENT if value is None else self._text(self.rounded(value))

    def signed(self, value: float) -> str:
        return "+" * (self.rounded(value) > 0) + self.point(value)

    def _text(self, number: Decimal) -> str:
        if self.as_percent:
            return _format_in_locale(number.scaleb(2, _EXACT), percent=True)
        return with_unit(_format_decimal(number), self.unit)

    def percent(self, value: float | None) -> str:
        """Write a value that is already from 0 to 100 with a percent sign."""
        return ABSENT if value is None else _format_in_locale(self.rounded(value), percent=True)

    def low(self, value: float | None) -> str:
        """Write a lower bound, rounded down."""
        return UNBOUNDED() if value is None else self._text(self.rounded(value, ROUND_FLOOR))

    def high(self, value: float | None) -> str:
        """Write an upper bound, rounded up."""
        return UNBOUNDED() if value is None else self._text(self.rounded(value, ROUND_CEILING))

    def high_value(self, value: float) -> float:
        """Return the number that `high` writes."""
        return float(self.rounded(value, ROUND_CEILING))

    def span(self, interval: Interval | None) -> str:
        """Write an interval, rounded outward."""
        if interval is None:
            return ""
        if interval.high is None:
            return say("{low} or more", low=self.low(interval.low))
        return format_range(self.low(interval.low), self.high(interval.high))

    def rounded(self, value: float, rounding: str = ROUND_HALF_UP) -> Decimal:
        """Round a value, adding digits until it is on its true side of every landmark."""
        exact = Decimal(repr(value))
        marks = [Decimal(repr(mark)) for mark in self.landmarks]
        digits = (
            min(self.digits, max(0, _MOST_FIGURES - 1 - exact.adjusted())) if exact else self.digits
        )
        digits = digits if exact or digits < 10 else 0
        while True:
            shown = exact.quantize(Decimal(1).scaleb(-digits), rounding, _EXACT)
            if all(shown.compare(mark) == exact.compare(mark) for mark in marks):
                return shown
            digits += 1


def round_up(value: float) -> float:
    """Round up to 1, 2 or 5 times a power of ten."""
    unit = 10.0 ** math.floor(math.log10(value))
    return next(step * unit for step in (1, 2, 5, 10) if step * unit >= value * (1 - 1e-9))


def _format_decimal(number: Decimal) -> str:
    power = number.adjusted()
    if not number or -9 <= power < 15:
        return _format_in_locale(number)
    mantissa = _format_in_locale(number.scaleb(-power, _EXACT).normalize(_EXACT))
    return f"{mantissa}e{'−' if power < 0 else '+'}{abs(power)}"


def _format_in_locale(number: Decimal, *, percent: bool = False) -> str:
    """Write a number in the locale's pattern, with its own decimals and a true minus sign."""
    locale, decimals = language().locale, len(f"{number:f}".partition(".")[2])
    usual = (locale.percent_formats if percent else locale.decimal_formats)[None].pattern
    pattern = re.sub(r"0(\.#+)?", f"{0:.{decimals}f}", usual.partition(";")[0])
    with localcontext(_EXACT):
        value = (number / 100 if percent else number) or abs(number)
        return format_decimal(value, f"{pattern};−{pattern}", locale)


def with_unit(number: str, unit: str | None) -> str:
    """Add a unit: a currency's sign where the language puts it, and any other at the end."""
    if not unit:
        return number
    pattern = language().locale.currency_formats["standard"].pattern
    if unicodedata.category(unit[-1]) == "Sc" and pattern.startswith("¤"):
        return "−" * number.startswith("−") + unit + number.removeprefix("−")
    return f"{number}\u00a0{unit}"


def tick_label(digits: str) -> str:
    """Give an axis's own short number the locale's decimal sign."""
    return digits.replace(".", get_decimal_symbol(language().locale))


def format_range(low: str, high: str) -> str:
    return say_as("range of numbers", "{low} to {high}", low=low, high=high)


def score_rounder(audit: AuditRecord) -> Rounder:
    """Round scores to about a thousandth of their spread, or to two figures of the limit."""
    edges, policy = audit.scale.bin_edges if audit.scale else (0, 1), audit.policy
    spread = edges[-1] - edges[0]
    digits = max(int(spread < 2000), 3 - round(math.log10(spread)))
    limit = policy.max_distance if policy.scale == "linear" else None
    return _with_limit(limit, Rounder(digits, unit=policy.unit))


def distance_rounder(audit: AuditRecord) -> Rounder:
    """Round distances as scores, or on the log scale as percentages."""
    if audit.policy.scale == "linear":
        return score_rounder(audit)
    return _with_limit(audit.policy.max_distance, Rounder(3, as_percent=True))


def unit_rounder(audit: AuditRecord, measure: Measure) -> Rounder:
    """Round a measure in its printed unit. The caller adds the limit as a landmark."""
    if measure.shape == "distance":
        return distance_rounder(audit)
    if measure.within_cases and measure.on == "scores" and audit.policy.scale == "log":
        return _with_limit(measure.limit_in(audit.policy), Rounder(3, as_percent=True))
    if measure.unit == "scores":
        return _with_limit(
            measure.limit_in(audit.policy), replace(score_rounder(audit), landmarks=())
        )
    digits = 1 if measure.unit == "points" else 2 if measure.shape == "ratio" else 3
    return Rounder(digits, as_percent=measure.unit == "percent")


def _with_limit(limit: float | None, rounder: Rounder) -> Rounder:
    """Give a rounder the limit as its landmark, and enough digits for two figures of it."""
    if limit is None:
        return rounder
    digits = max(rounder.digits, 1 - math.floor(math.log10(limit)))
    return replace(rounder, digits=digits, landmarks=(limit,))


def distance_setting(policy: Policy, value: float) -> str:
    """Write a limit on the distance with its unit, or on the log scale as a percentage."""
    return percent(value) if policy.scale == "log" else with_unit(format_plain(value), policy.unit)


def ratio_rounder(audit: AuditRecord) -> Rounder:
    limit = audit.policy.min_impact_ratio
    return Rounder(2, (limit, 1 / limit))


def ratio_band(policy: Policy, beyond: float = 1) -> str:
    """Write the range of ratios that the policy allows, as in "0.80 to 1.25".

    The upper end rounds down, so that the range shown is never wider than the real one. It gets
    more digits if it would otherwise be rounded onto or across `beyond`.
    """
    if policy.one_sided:
        return say("{low} or more", low=ratio_limit(policy))
    upper = Rounder(_ratio_digits(policy), (beyond,)).low(1 / policy.min_impact_ratio)
    return format_range(ratio_limit(policy), upper)


def ratio_limit(policy: Policy) -> str:
    """Write the lowest ratio that the policy allows, as in "0.80"."""
    return Rounder(_ratio_digits(policy)).point(policy.min_impact_ratio)


def _ratio_digits(policy: Policy) -> int:
    return max(2, len(f"{_short_decimal(policy.min_impact_ratio):f}".partition(".")[2]))


ERROR_RATE = Rounder(3)


def _short_decimal(value: float) -> Decimal:
    return Decimal(f"{value:.15g}").normalize()


def format_plain(value: float) -> str:
    """Write a setting with just the digits that it has."""
    return _format_decimal(_short_decimal(value))


def format_exact(value: float) -> str:
    """Write a number with every digit that it takes to read the same number back."""
    return _format_decimal(Decimal(repr(value)).normalize())


def percent(share: float) -> str:
    """Write a fraction as a percentage, with just the digits that it has."""
    return _format_in_locale(_short_decimal(round(100 * share, 8)), percent=True)


def rate_percent(count: float, total: float) -> str:
    """Write a rate as a percentage that is never 0 unless nobody, nor 100 unless everybody."""
    value = 100 * count / total
    return Rounder(1 if 0 < min(value, 100 - value) < 5 else 0, (0, 100)).percent(value)


def share(count: float, total: float) -> str:
    """Write a count's share of a total as a rounded percentage."""
    return Rounder(1, (0, 100)).percent(100 * count / total) if total else ABSENT


def pvalue(value: float | None, alpha: float) -> str:
    """Write a p-value that stays on its true side of `alpha`."""
    if value is None:
        return ABSENT
    floor = 0.001 if alpha > 0.001 else 0.00001
    if value < floor:
        return f"< {format_plain(floor)}"
    return f"> {format_plain(0.999)}" if value > 0.999 else Rounder(3, (alpha, 0)).point(value)


def long_date(day: date) -> str:
    return format_date(day, "long", language().locale)
