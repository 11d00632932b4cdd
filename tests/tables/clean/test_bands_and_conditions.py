import datetime

import polars as pl
import pytest

from fairreport.errors import InputError
from fairreport.settings.reading import Reading

PEOPLE = pl.DataFrame(
    {
        "g": [*"ABABAB"],
        "x": [1, 2, 3, 4, 5, 6],
        "job": pl.Series(
            ["Clerk", " clerk", "Cook", "Cook, head", None, "1"], dtype=pl.Categorical
        ),
        "pay": ["<=50K", "<=50K.", ">50K", ">50K", "=a", "=a"],
        "share": pl.Series([0.7, 0.7, 0.1, 0.9, None, float("nan")], dtype=pl.Float32),
        "day": [datetime.date(2025, 1, day) for day in range(1, 7)],
        "flag": [True, True, False, False, None, None],
    }
)


@pytest.mark.parametrize("data", [PEOPLE, PEOPLE.lazy(), PEOPLE.write_csv()], ids=type)
@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ("job=CLERK", "12"),
        ("Job == Cook, 1.0, Clerk", "1236"),
        ("job!=Clerk", "3456"),
        ("job!=?,Cook", "1246"),
        ({"job": ["Cook, head", None]}, "45"),
        (["job!=Cook, head", "x>1"], "2356"),
        ("pay=<=50K", "12"),
        ("pay=>50K", "34"),
        ({"pay": "=a"}, "56"),
        ("share>=0.7", "124"),
        ("share<=0.7", "123"),
        ("share!=0.7", "3456"),
        ("share=?", "56"),
        ("x=1,2,6", "126"),
        ("day<2025-01-03", "12"),
        ({"flag": True}, "12"),
    ],
)
def test_conditions(count, data, where, kept):
    tally = count(data, score="x", where=where)
    assert tally.scores.tolist() == list(map(int, kept))
    (note,) = tally.notes
    assert (note.code, note.count) == ("rows_filtered", 6 - len(kept))
    assert Reading(where=note.names).where == note.names


def test_rows_that_are_left_out_are_counted_as_people_and_not_validated(count, refused):
    text = "g,x,n,k\nC,abc,70,no\nC,1,abc,no\nA,1,2,yes\nB,2,3,yes\n"
    assert count(text, score="x", count="n", where="k=yes").notes[0].count == 70
    refused(text + "B,oops,1,yes\n", "Line 6", "oops", score="x", where="k=yes")


def test_conditions_that_cannot_be_meant(refused):
    refused(PEOPLE, 'Did you mean "Cook"', score="x", where="job!=Clerk,Cok")
    refused(PEOPLE, "No row", score="x", where="x>6")
    refused(PEOPLE, "meets all", score="x", where=["job=Clerk", "job=Cook"])
    refused(PEOPLE, 'where="pay=<=50K"', score="x", where="pay<=50K")
    refused(PEOPLE, "holds words", score="x", where="pay>5")
    refused(PEOPLE, "needs a column", score="x", where="job")


def test_bands_are_in_numeric_order_with_the_digest_of_their_names(count):
    tally = count("g,x\n100,1\n9,2\n8.9,3\nNA,4\n99,5\n", score="x", bands={"G": [9, 100.0, 200]})
    assert tally.attributes[0].groups == ("under 9", "9 to under 100", "100 to under 200")
    assert tally.attributes[0].codes.tolist() == [2, 1, 0, -1, 1]
    names = ["100 to under 200", "9 to under 100", "under 9", None, "9 to under 100"]
    assert tally.digest == count({"g": names, "x": [1, 2, 3, 4, 5]}, score="x").digest
    tied = count("g,x\n100,1\n9,1\n8.9,1\nNA,1\n99,5\n", score="x", bands={"G": [9, 100.0, 200]})
    assert tied.digest == count({"g": names, "x": [1, 1, 1, 1, 5]}, score="x").digest


def test_bands_of_the_by_column(count):
    tally = count(PEOPLE, score="x", by="share", bands="share=0.7")
    assert tally.attributes[1].codes.tolist() == [1, 1, 0, 1, -1, -1]


def test_bands_that_cannot_be_meant(refused):
    refused(PEOPLE, 'group="share"', score="x", bands="share=0.5")
    refused(PEOPLE, "0.1 and 0.9", group="share", score="x", bands="share=40")
    refused(PEOPLE, "twice", group="share", score="x", bands=["share=0.2", "share=0.8"])
    for text in ("40", "age=", "age=65,40", "pay=0,500,000", "age=nan"):
        with pytest.raises(InputError, match="rising numbers"):
            Reading(bands=text)
