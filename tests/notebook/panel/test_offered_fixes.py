"""Every fix that an error offers works, and no message speaks of Python."""

import re

import pytest

from fairreport.notebook.panel.views.tabs import all_fields
from tests.notebook.panel.screen import Screen, words

PEOPLE = [
    ("MF"[n % 2], f"{n * 37 % 100 / 100 + 0.005:.3f}", "yes" if n % 3 else "no") for n in range(120)
]
SCORES = {"group": "sex", "score": "score", "threshold": 0.5}
DECISIONS = {"group": "sex", "decision": "hired"}
PYTHON = re.compile(
    r"\w+Error|unable to|\b[a-z]+_[a-z_]+\b|`|\w\(\)|fairreport\.\w|\b[Pp]ass “"
    r"|\b(?:compare|explain|certify) (?:needs|takes)|Expecting"
)


def table(people=PEOPLE, head="sex,score,hired\n", tail="", separator=","):
    return (head + "".join(separator.join(person) + "\n" for person in people) + tail).encode()


def with_row(place, *cells):
    return table([*PEOPLE[:place], cells, *PEOPLE[place + 1 :]])


def decided(yes, no):
    return table([(*person[:2], yes if person[2] == "yes" else no) for person in PEOPLE])


# Each has 120 people.
FAULTS = {
    "totals": (table(tail="Total,60.1,80\n"), SCORES),
    "footer": (table(tail="Exported by HR\n"), SCORES),
    "units": (table(head="sex,score,hired\ntext,points,flag\n"), SCORES),
    "short first row": (with_row(0, "F", "0.3"), SCORES),
    "short last row": (with_row(119, "F", "0.3"), SCORES),
    "a word in the first row": (with_row(0, "F", "pending", "no"), SCORES),
    "a word in the last row": (with_row(119, "F", "pending", "no"), SCORES),
    "a code": (with_row(7, "F", "-999", "no"), {**SCORES, "score_range": (0, 1)}),
    "a zero on the log scale": (with_row(7, "F", "0", "no"), {**SCORES, "scale": "log"}),
    "decisions in words": (decided("Offer", "Pass"), DECISIONS),
    "decisions in codes": (decided("1", "2"), DECISIONS),
    "a third decision": (with_row(119, "F", "0.3", "maybe"), DECISIONS),
    "many groups": (table(), {"group": "score", "decision": "hired"}),
    "no header": (table(head=""), {}),
    "thousands or decimals": (
        table([(p[0], f"1,{200 + n}") for n, p in enumerate(PEOPLE)], "sex;score\n", "", ";"),
        {"group": "sex", "score": "score"},
    ),
}
QUICK = ("short last row", "decisions in words")


@pytest.mark.parametrize(
    "fault", [n if n in QUICK else pytest.param(n, marks=pytest.mark.slow) for n in FAULTS]
)
def test_each_offered_fix_ends_the_error_and_drops_nobody(fault):
    content, settings = FAULTS[fault]

    def failing():
        return Screen(**settings).upload("t.csv", content)

    assert not PYTHON.search(failing().alert)
    offers = failing().page.select(".fr-view .fr-error [data-action]")
    assert offers
    for offer in offers:
        screen = failing().click(words(offer))
        if offer["data-action"] == "go":
            assert screen.field(all_fields()[offer["data-name"]].label)
        else:
            assert screen.alert == "" and screen.panel.audit.rows.read >= 120, words(offer)


@pytest.mark.slow
def test_a_rare_word_among_many_scores_can_be_picked_as_unknown():
    people = [("MF"[n % 2], f"{n // 2 / 400}", "no") for n in range(800)]
    screen = Screen(**SCORES).upload("t.csv", table(people, tail="F,pending,no\n"))
    screen.click("Go to “Unknown values”").add("Unknown values", "score", Value="pending")
    assert screen.panel.audit.rows.used == 800


@pytest.mark.slow
def test_no_wrong_value_or_file_gets_a_message_in_pythons_words():
    screen, said = Screen(**SCORES).upload("t.csv", table()).click("Run the audit"), set()
    for name, field in all_fields().items():
        if name != field.name:
            continue
        if field.shape in ("text", "slider"):
            said.add(screen.send("set", name, "7o").alert)
        elif field.shape == "file":
            for content in (bytes(range(256)), b"not = [toml"):
                file = {"name": "wrong.toml", "size": len(content), "offset": 0}
                said.add(screen.send("upload", name, file, [content]).alert)
        if field.shape in ("text", "slider", "file"):
            screen.send("set", name, None)
    said.add(screen.upload("wrong.toml", bytes(range(256)), "settings").alert)
    screen.send("set", "compare.scores", ["hired"]).click("Explore", "Compare the models")
    said |= {screen.alert, Screen().upload("t.json", b'[{"sex":"F",').alert}
    assert len(said) > 25 and [message for message in said if PYTHON.search(message)] == []
