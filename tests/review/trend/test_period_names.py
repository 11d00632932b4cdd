import unicodedata
from itertools import product

import pytest

from fairreport.review.trend.period_names import in_time_order, is_before, lack_years


@pytest.mark.parametrize(
    "names",
    [
        "Q3 2025|Q4 2025|Q1 2026",
        "2025Q4|2026-Q1|2026 Q2",
        "4Q25|1Q26|2Q26",
        "Q4'25|Q1'26",
        "FY25 Q4|FY26 Q1",
        "H2 2025|H1 2026",
        "Nov 2025|December 2025|Feb 2026|April 2026",
        "Dec-25|Jan-26",
        "January|February|March|April",
        "October to December 2025|November 2025 to January 2026|February to April 2026",
        "9 March 2026|March 10, 2026",
        "2025-9|2025-10|2026-1",
        "11/2025|2/2026",
        "202512|202601",
        "2025-12-31|2026-01-01 00:00:00",
        "31/12/2025|1/2/2026|2/1/2027",
        "12/31/2025|1/2/2026|2/1/2026",
        "2024/25|2025/26",
        "2025-W52|2026-W2|2026-W10",
        "W52 2025|W2 2026",
        "2024|2025",
        "wave 2|wave 10",
        "9|10|11",
        "T1|T2|T4",
        "2026 T1 week 9|2026 T1 week 10|2026 T2 week 1",
        "T4 2025 (base 2020)|T1 2026 (base 2020)",
        "Mar 2025 (a year ago)|Apr 2025",
        "Nov bis Dez 2025|Jan bis Mär 2026",
        "January|February|March|April|May|June",
        "January|February|April",
        "13 June|4 September",
        "28 May|13 June|04 July",
        "June 13|September 4",
        "June 30th|July 14th",
        "13-Jun|4-Sep",
        "June 13|June 20|July 21",
        "Dec 25|Jan 26",
        "Jun-25|Mar-26",
        "Jan-25|Apr-25|Jul-25|Oct-25|Jan-26",
        "Jun '25|Mar '26",
        "Q1|Q2|Q3|Q4",
        "H1|H2",
        "Week of Aug 10|Week of Sep 9",
        "May 25|Jun 25|Jul 25|Aug 25|Sep 25|Oct 25|Nov 25|Dec 25|Jan 26|Feb 26|Mar 26|Apr 26",
        "Jun25|Mar26",
        "1/15/25|12/15/25",
        "Q2|Q3",
        "Month 11|Month 12|Month 13",
        "week 2|week 4|week 9",
        "week 1|week 30|week 60",
        "1|2|3|4|5|6|7|8|9|10|11|12",
    ],
)
def test_periods_sort_as_dates(names):
    names = names.split("|")
    assert in_time_order(names[::-1]) == list(range(len(names)))[::-1]


@pytest.mark.parametrize(
    "names",
    [
        "1/2/2026|2/1/2026",
        "Nov|Dec|Jan",
        "Q4|Q1",
        "before|after",
        "Q1 2026|2026Q1",
        "May|June 2026",
        "15 nov.|3 déc.",
        "Oktober|Januar|April|Juli",
    ],
)
def test_an_uncertain_order_is_not_guessed(names):
    assert in_time_order(names.split("|")) is None


@pytest.mark.parametrize(
    "names",
    [
        "October|January|April|July",
        "Jul|Aug|Sep|Oct|Nov|Dec|Jan|Feb|Mar|Apr|May|Jun",
        "June|November|January",
        "September|March",
        "13 December|4 January",
        "October 15|January 15|April 15|July 15",
        "June 27|July 11",
        "Q3|Q1",
        "Sep 29|Dec 29|Mar 30|Jun 29",
        "Week of Dec 20|Week of Jan 19",
        "4. Quartal|1. Quartal",
        "W50|W2",
        "KW 51|KW 52|KW 1",
        "11|12|1|2",
        "10/1|1/1|4/1|7/1",
    ],
)
def test_a_missing_year_leaves_the_order_to_whoever_lists_the_periods(names):
    names = names.split("|")
    assert in_time_order(names) is None and lack_years(names)
    assert in_time_order(names, listed=True) == list(range(len(names)))


@pytest.mark.parametrize(
    "names", ["September 4, 2026|December 13", "Jun-20|Jun-27|Jul-04", "Mar-31|Apr-30"]
)
def test_a_number_that_may_be_a_day_or_a_year_is_not_guessed(names):
    names = names.split("|")
    assert in_time_order(names, listed=True) is None and lack_years(names)


@pytest.mark.parametrize(
    ("one", "other", "certain"),
    [
        ("Q3 2025", "Q4 2026", True),
        ("Dec-25", "2026-01", True),
        ("Jun-24", "Mar-26", True),
        ("FY2025", "FY2026", True),
        ("Dezember 2025", "März 2026", True),
        ("février 2026", "août 2026", True),
        ("31 de enero de 2026", "1 de abril de 2026", True),
        ("1. Juni", "15. März", False),
        ("Q3 2025", "Q3 2025", False),
        ("Q1", "Q3", False),
        ("April 1", "March 15", False),
        ("01/02/2025", "02/01/2025", False),
        ("Pilot", "2025", False),
        (None, "2025", False),
    ],
)
def test_only_a_certain_order_counts_as_before(one, other, certain):
    assert is_before(one, other) == certain and not is_before(other, one)


MONTHS = [
    "January February March April May June July August September October November December",
    "Jan. Feb. Mar. Apr. May Jun. Jul. Aug. Sep. Oct. Nov. Dec.",
    "Jan Feb Mar Apr May June July Aug Sept Oct Nov Dec",
    "Januar Februar März April Mai Juni Juli August September Oktober November Dezember",
    "Jan. Feb. Mär. Apr. Mai Jun. Jul. Aug. Sep. Okt. Nov. Dez.",
    "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
    "janv. févr. mars avr. mai juin juil. août sept. oct. nov. déc.",
    "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
    "ene. feb. mar. abr. may. jun. jul. ago. sept. oct. nov. dic.",
]
QUARTERS = [
    "Q1|Q2|Q3|Q4",
    "T1|T2|T3|T4",
    "1st quarter|2nd quarter|3rd quarter|4th quarter",
    "1. Quartal|2. Quartal|3. Quartal|4. Quartal",
    "1er trimestre|2e trimestre|3e trimestre|4e trimestre",
    "1.er trimestre|2.º trimestre|3.er trimestre|4.º trimestre",
]
FORMS = ["{name} {year}", "{year}-{name}", "{name} de {year}"]


def assert_ordered_however_spelled(names, form):
    periods = "|".join(
        form.format(name=name, year=year, yy=year % 100) for year in (2025, 2026) for name in names
    )
    decomposed = unicodedata.normalize("NFKD", periods)
    accents = periods, decomposed, decomposed.encode("ascii", "ignore").decode()
    for text, dot, case in product(accents, (".", ""), (str, str.lower, str.upper, str.title)):
        spelled = case(text.replace(".", dot)).split("|")
        assert in_time_order(spelled[::-1]) == list(range(len(spelled)))[::-1], spelled
        assert is_before(spelled[len(names) - 1], spelled[len(names)]), spelled


@pytest.mark.parametrize("form", [*FORMS, "{name}-{yy}", "15. {name} {year}", "{name} 3, {year}"])
@pytest.mark.parametrize("months", MONTHS)
def test_months_sort_in_four_languages(months, form):
    assert_ordered_however_spelled(months.split(), form)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("quarters", QUARTERS)
def test_quarters_sort_in_four_languages(quarters, form):
    assert_ordered_however_spelled(quarters.split("|"), form)
