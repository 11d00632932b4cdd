"""A stray quote never hides rows, and a cell of several lines is still one cell."""

import pytest


def people(notes, rows=40, line="{at},{note},{group},0.{at}", header="id,note,g,x"):
    """`notes` are by line number."""
    lines = (
        line.format(at=number, note=notes.get(number, "ok"), group="AB"[number % 2])
        for number in range(2, rows + 2)
    )
    return "\n".join([header, *lines]) + "\n"


@pytest.mark.parametrize(("first", "last"), [(2, 3), (2, 41), (20, 21), (7, 30), (40, 41)])
@pytest.mark.parametrize("marks", [('"', '"'), ('"see above', 'about 5"')])
@pytest.mark.parametrize(
    ("line", "header"),
    [
        ("{at},{note},{group},0.{at}", "id,note,g,x"),
        ("{note};{group};0,{at}", "note;g;x"),
        ("{group}\t0.{at}\t{note}", "g\tx\tnote"),
        ("P{at}, {group}, 0.{at}, {note}", "id, g, x, note"),
    ],
)
def test_rows_between_two_stray_quotes(refused, first, last, marks, line, header):
    text = people(dict(zip((first, last), marks, strict=True)), line=line, header=header)
    refused(text, f"Line {first} of the file opens a quote that takes in line", score="x")


@pytest.mark.parametrize(
    ("header", "line", "notes", "settings"),
    [
        ("id,g,x,note", "{at},{group},0.{at},{note}", ('"', 'desk, 55"'), {}),
        ("id,note,g,x", "{at},{note},{group},0.{at}", ('"big, red', 'desk, 55"'), {}),
        ("g,x,note,more", "{group},0.{at},{note}", ('"', '"'), {"pad_short_rows": True}),
        ("note,g,x,more", "{note},{group},0.{at}", ('"', '"'), {"pad_short_rows": True}),
    ],
)
def test_hidden_rows_of_another_width(refused, header, line, notes, settings):
    text = people(dict(zip((20, 21), notes, strict=True)), line=line, header=header)
    refused(text, "Line 20 of the file opens a quote that takes in line 21", score="x", **settings)


def test_rows_unlike_any_above_them(refused):
    text = "g,d,note\n" + "A,no,\n" * 300 + 'B,yes,"\n' + "B,yes,\n" * 20 + 'B,yes,"\n'
    refused(text, "Line 302 of the file opens a quote", decision="d")


@pytest.mark.parametrize(
    "note",
    [
        '"Acme\n12, Main St, Springfield, IL\nUSA"',
        '"1 Main St\nSpringfield, IL 62704"',
        '"1 Main St, Flat 2\nSpringfield, IL 62704"',
        '"called\nno answer, left a message"',
        '"paid\n1,2,3,4\nlate"',
        '"a\n\n,,,\nb"',
        '""""',
    ],
)
@pytest.mark.parametrize("line", ["{at},{note},{group},0.{at}", "P-{at},{note},{group},0.{at}"])
def test_a_cell_of_several_lines(cells, note, line):
    plain = cells(people({}), score="x")
    assert sum(plain.values()) == 40
    for notes in ({5: note, 30: '"5" disk'}, dict.fromkeys(range(2, 42), note)):
        assert cells(people(notes, line=line), score="x") == plain


def test_an_unclosed_quote_is_found_below_sound_ones(refused):
    text = people({5: '"two\nlines"', 8: '"5" disk', 20: '"cut off', 30: '"a, b"'})
    refused(text, "Line 21 of the file opens a quote that is not properly closed", score="x")


def test_the_other_decimal_mark_is_advised_only_where_it_would_work(refused):
    refused("g;x\nA;0.5\nB;0,25\nA;0.75\n", "Line 3", "Use one mark throughout.", score="x")
    refused("g;x\nA;0,5\nB;0,25\n", 'pass decimal="," instead', score="x", decimal=".")
