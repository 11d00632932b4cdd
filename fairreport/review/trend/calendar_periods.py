"""Days, weeks, months, quarters and years: their numbers, first days and names."""

from datetime import date, timedelta

_DAYS = {"day": 1, "week": 7}
_MONTHS = {"month": 1, "quarter": 3, "year": 12}


def period_number(day: date, every: str) -> int:
    """Number the period that holds a day, so that the next has one more. Weeks start on Monday."""
    if every in _DAYS:
        return (day.toordinal() - 1) // _DAYS[every]
    return (12 * day.year + day.month - 1) // _MONTHS[every]


def first_day(number: int, every: str) -> date:
    if every in _DAYS:
        return date.fromordinal(number * _DAYS[every] + 1)
    year, month = divmod(number * _MONTHS[every], 12)
    return date(year, month + 1, 1)


def last_day(number: int, every: str) -> date:
    return first_day(number + 1, every) - timedelta(1)


def period_name(number: int, every: str) -> str:
    """Name a period, as in 2026-03-02, 2026-W10, 2026-03, 2026-Q1 or 2026."""
    day = first_day(number, every)
    year, week, _ = day.isocalendar()
    return {
        "day": str(day),
        "week": f"{year}-W{week:02}",
        "month": str(day)[:7],
        "quarter": f"{day.year}-Q{(day.month + 2) // 3}",
        "year": str(day.year),
    }[every]
