"""A file that is read a few bytes at a time gives what it gives when it is read whole."""

import bz2
import gzip
import io
import lzma
import os
import stat
import tempfile
import zipfile

import numpy as np
import polars as pl
import pytest

from fairreport.engine.doubts.checks import checked_tally
from fairreport.errors import InputError, OutputError
from fairreport.settings.setup import Setup
from fairreport.tables import limits, spill
from fairreport.tables.read.opening import open_table

PLAIN = "g,x\nA,0.5\nB,2\nA,0.5\nB,3\n"
CELLS = {("A", 0.5): 2, ("B", 2): 1, ("B", 3): 1}
# Lines 2 to 9. Its third row spans two lines, and a blank line follows it.
START = 'g;x;note\nA;1;\nB;2;\nA;3;"two\nlines"\n\nB;4;\nA;5;\nB;6;\n'


@pytest.fixture
def in_blocks(monkeypatch):
    def shrink(size=7, rows=2):
        monkeypatch.setattr(spill, "BLOCK_BYTES", size)
        monkeypatch.setattr("fairreport.tables.table._BATCH_ROWS", rows)
        monkeypatch.setattr("fairreport.tables.tally.streaming._MOST_HELD", 0)
        monkeypatch.setattr("fairreport.tables.tally.streaming.MOST_EXACT_ROWS", 0)
        monkeypatch.setattr("fairreport.tables.tally.streaming._MOST_WAITING", 4 * rows)

    return shrink


def zipped(content):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("scores.csv", content)
    return packed.getvalue()


def outcome(data, **settings):
    data = io.BytesIO(data.encode()) if isinstance(data, str) else data
    try:
        tally = checked_tally(data, Setup().updated({"group": "g", "score": "x", **settings}))
    except InputError as error:
        return str(error)
    return tally.digest, tally.resolution, tally.notes, tally.read_as


@pytest.mark.parametrize(
    "content",
    [
        "sep=:\n" + PLAIN.replace(",", ":").rstrip(),
        "Title\n\n" + PLAIN.replace("\n", "\n,,,\n", 2),
        PLAIN.replace(",", "   "),
        'g,x,note\nA,0.5,"a\n\n""b"",\nc"\nB,2,""\n"A","0.5",\nB,3,"\n"\n',
        'g,x,note\nA,0.5,\nB,2,\nA,0.5,\nB,3,5" disk\n',
        '"g" "x"\n"1" "A" 0.5\n"2" "B" 2\n"3" "A" 0.5\n"4" "B" 3\n',
        *(pack(PLAIN.encode()) for pack in (gzip.compress, bz2.compress, lzma.compress, zipped)),
    ],
    ids=range(10),
)
def test_layouts(cells, in_blocks, content):
    in_blocks()
    assert cells(content, score="x") == CELLS


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("end", ["\r\n", "\r\r\n", "\r"])
def test_a_cut_inside_a_character_or_a_line_end(in_blocks, encoding, end):
    content = f"g,x{end}A,1{end}B,2{end}€ ä,3{end}\x1a".encode(encoding)
    for size in (5, 6, 7):
        in_blocks(size)
        table = open_table(io.BytesIO(content))
        assert table.frame().rows() == [("A", "1"), ("B", "2"), ("€ ä", "3")]
        assert table.row_name(2) == "Line 4"


@pytest.mark.parametrize(
    ("last", "first"), [("0,5", 1234), ("0.5", 1.234), ("1.234.567", 1234), ("0.5%", None)]
)
def test_the_last_row_decides_how_the_first_is_read(count, in_blocks, last, first):
    text = "g;x\nA;1.234\n" + "B;1\n" * 5 + f"B;{last}\n"
    in_blocks()
    if first is None:
        assert outcome(text).startswith('Line 2 of the file, column "x": "1.234" has no percent')
    else:
        tally = count(text, score="x")
        assert tally.scores[tally.attributes[0].codes == 0].tolist() == [first]


@pytest.mark.parametrize(
    ("rest", "settings", "start"),
    [
        ("A;abc;\nB;def;\n", {}, 'Line 10 of the file, column "x": "abc"'),
        ("A;inf;\nB;7;\nB;abc;\n", {}, "Line 10"),
        ("A;$7;\nB;7;\nB;€7;\n", {}, 'Line 12 of the file, column "x": "€7"'),
        ("A;0,5;\nB;0.5;\nB;1.5;\n", {}, 'Line 10 of the file, column "x": "0,5"'),
        ("A;70;\nB;-1;\n", {"score_range": (0, 9)}, 'Line 10 of the file, column "x": "70"'),
        ("A;abc;out\nB;def;\n", {"where": ["note!=out"]}, 'Line 11 of the file, column "x"'),
        ("g;x;note\nA;7;\n", {}, 'Line 10 of the file, column "g": "g" repeats the header'),
        ("A;7\nB;8;\n", {}, "Line 10 of the file has only 2"),
        ("A;7;;more\nB;8;\n", {}, "Line 10 of the file has 4"),
        ('A;"7;\nB;8;\n', {}, "Line 10 of the file opens a quote"),
        ('A;7;"\nB;8;"\n', {}, "Line 10 of the file opens a quote that takes in line 11"),
        ("Total;21;\n", {}, "Line 10 of the file looks like a row of totals"),
        ("\nMean;3.5;\n", {}, "Line 11 of the file follows a blank row"),
    ],
)
def test_an_error_names_the_same_line(in_blocks, rest, settings, start):
    whole = outcome(START + rest, **settings)
    assert whole.startswith(start)
    in_blocks()
    assert outcome(START + rest, **settings) == whole


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("block", [2**22, 2**16, 400_005])  # The last ends on the accent.
def test_the_first_accent_is_far_down(in_blocks, encoding, block):
    in_blocks(block)
    table = open_table(io.BytesIO(("g,x\n" + "A,1\n" * 100_000 + "ä,2\n").encode(encoding)))
    assert table.frame().row(-1) == ("ä", "2")
    assert table.resolved.encoding == encoding


@pytest.mark.parametrize(("first", "last"), [("utf-8", "cp1252"), ("cp1252", "utf-8")])
def test_the_encoding_changes_far_down(refused, in_blocks, first, last):
    in_blocks(2**16)
    content = ("g,x\nä,1\n" + "A,1\n" * 100_000).encode(first) + "ä,2\n".encode(last)
    refused(content, "Line 100003 of the file is not valid", score="x")


def test_a_wrong_byte_and_a_long_line(refused, in_blocks, monkeypatch):
    in_blocks()
    refused(f"{START}ä;7;\n".encode() + b"\xe4;8;\n", "Line 11 of the file is not valid", score="x")
    monkeypatch.setattr(limits, "MAX_LINE_BYTES", 20)
    refused(f"{START}A;7;{'long' * 5}\n", "Line 10 of the file is longer", score="x")


@pytest.mark.parametrize(
    "settings",
    [{}, {"resolution": 0.1}, {"where": ["n>1"]}, {"count": "n"}, {"weight": "n"}],
    ids=lambda settings: "".join(settings),
)
def test_a_folder_has_the_same_digest_and_doubts(tmp_path, in_blocks, settings):
    rng = np.random.default_rng(0)
    scores = rng.choice(["-999", "refused", "", *map(str, rng.random(20).round(2))], 120)
    rows = pl.DataFrame(
        {"g": [*"AB"] * 60, "x": scores, "n": [1, 2, 3] * 40, "person_id": [*range(60)] * 2}
    )
    for number, part in enumerate(rows.iter_slices(40)):
        (tmp_path / f"{number}.gz").write_bytes(gzip.compress(part.write_csv().encode()))
    settings = {"unknown": ["-999", "refused"], **settings}
    whole = outcome(tmp_path, **settings)
    assert whole[0] == outcome(rows, **settings)[0]
    assert ("-999", "refused") in [note.names for note in whole[2]]
    in_blocks(200, 16)
    assert outcome(tmp_path, **settings) == whole


@pytest.mark.skipif(os.name == "nt", reason="Windows names the file until it is closed")
def test_the_temporary_copy_is_private_and_has_no_name(tmp_path, monkeypatch, in_blocks):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    in_blocks()
    copy = spill.Spill("the file", [START.encode()] * 3)
    file, status = copy.file, os.fstat(copy.file.fileno())
    assert (status.st_size, status.st_nlink) == (3 * len(START), 0)
    assert stat.S_IMODE(status.st_mode) == 0o600
    assert not list(tmp_path.iterdir())
    del copy
    assert file.closed


def test_no_room_for_the_copy(tmp_path, monkeypatch, in_blocks, count):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    in_blocks()
    with pytest.raises(OutputError, match=r"needs room for a temporary copy in .*TMPDIR"):
        count(START * 2, score="x")
