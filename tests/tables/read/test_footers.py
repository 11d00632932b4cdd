"""What follows a blank row at the end of a table: summaries and notes, or more people."""

import pytest

# The means are 0.408 for F, 0.653 for M and 0.530 for all. Those of the points are 20 and 25.25.
PEOPLE = """id,g,x,points,name
1,F,0.21,10,Al
2,M,0.55,20,Bo
3,F,0.34,30,Cy
4,M,0.62,25,Di
5,F,0.47,17,Ed
6,M,0.68,27,Flo
7,F,0.61,23,Gus
8,M,0.76,29,Hal
"""


@pytest.mark.parametrize(
    "footer",
    [
        ",F,0.4075,20,\n,M,0.6525,25.25,",
        ",F,0.41,,\n,M,0.65,,",
        ",,0.53,,",
        "keskiarvo,F,0.41,20,x\nkeskiarvo,M,0.65,25,x",
        "Mean,F,0.4,,\nMean,M,0.7,,\nSD,F,0.2,,\nSD,M,0.1,,\nN,F,4,,\nN,M,4,,",
        ",Durchschnitt F,0.4,,\n,Durchschnitt M,0.7,,",
        "Group means,,,,\n,F,0.4,,\n,M,0.7,,",
        ",F,0.41,,\n,M,0.65,,\n\nSource: HR,,,,",
        "Prepared by,Kim,,,\nExported,2024-05-06,,,",
        ",Checked by,Kim,,",
        "Ryhmät,,,,\n,g,x,,\n,F,0.41,,\n,M,0.65,,",
    ],
)
def test_a_footer_is_refused(cells, refused, footer):
    text, rows = f"{PEOPLE}\n{footer}\n", len(footer.replace("\n\n", "\n").splitlines())
    refused(text, "Line 11", f"skip_last={rows}", score="x")
    assert cells(text, score="x", skip_last=rows) == cells(PEOPLE, score="x")


def test_means_that_look_just_like_people(refused):
    people = "".join(",".join(line.split(",")[1:3]) + "\n" for line in PEOPLE.splitlines())
    text = f"{people}\nF,0.4075\nM,0.6525\n"
    refused(text, "Line 11", "skip_last=2", score="x")


@pytest.mark.parametrize(
    "more",
    [
        "9,F,0.5,12,Ida\n10,M,0.9,14,Jo",
        "9,F,0.41,20,Ida\n10,M,0.9,14,Jo",
        "9,F,,,Ida",
        "9,X,,12,Max",
        "9,,0.3,12,Mean Joe",
        "A9,F,0.3,12,",
        ",F,0.3,12,Ida",
        "9,F,0.5,12,Ida\n\n10,M,0.9,14,Jo\n\n11,M,NA,14,Kit",
    ],
)
def test_people_below_a_blank_row(cells, more):
    without = PEOPLE + more.replace("\n\n", "\n")
    assert cells(f"{PEOPLE}\n{more}\n", score="x") == cells(without, score="x")


def test_a_double_spaced_file(cells):
    assert cells(PEOPLE.replace("\n", "\n\n"), score="x") == cells(PEOPLE, score="x")


def test_a_summary_table_in_blocks(cells):
    text = "g,job,n,hired\nF,Sales,150,66\nM,Sales,150,70\n\nF,IT,150,66\nM,IT,150,70\n"
    assert sum(cells(text, total="n", selected="hired").values()) == 600
