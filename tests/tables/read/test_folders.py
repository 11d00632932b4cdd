import polars as pl
import pytest

import fairreport as fr
from fairreport.errors import InputError
from fairreport.repair.repaired_table import with_column
from fairreport.tables.read.opening import open_table
from tests.tables.tally.reference import cells, counted
from tests.tools import fairreport

ROLES = {"group": "g", "score": "s"}
TWO = "g,s\nA,0.1\nB,0.2\n"
SWAPPED = "g,s\nB,0.2\nA,0.1\n"
FRAME = pl.DataFrame({"g": ["A", "B"], "s": [0.1, 0.2]})
TWICE = {("A", 0.1): 2, ("B", 0.2): 2}


@pytest.fixture
def write(tmp_path):
    def write(files):
        for name, content in files.items():
            path = tmp_path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, str):
                path.write_text(content)
            else:
                content.write_parquet(path)
        return tmp_path

    return write


@pytest.mark.parametrize(
    "files",
    [
        {"a.csv": TWO, "_b.csv": SWAPPED, "_SUCCESS": "", ".a.csv.crc": "x", ".cache/c.csv": TWO},
        {"a.csv": "g,s\n", "b.csv": TWO, "deep/er/c.csv": "s,g\n0.1,A\n0.2,B\n"},
        {"a.parquet": FRAME.clear(), "b.parquet": FRAME, "c.parquet": FRAME.select("s", "g")},
        {"g=A/a.csv": "s\n0.1\n0.1\n", "g=B/a.csv": "s\n0.2\n0.2\n"},
        {"g=A/a": pl.DataFrame({"s": [0.1] * 2}), "g=%42/a": pl.DataFrame({"s": [0.2] * 2})},
        {"y=1/a.csv": TWO, "y=2/a.csv": TWO},
        {"a.csv": "g,s\n", "b.csv": "g,s\n", "c.csv": TWO + "A,0.1\nB,0.2\n"},
        {
            "a.parquet": FRAME.clear(),
            "b.parquet": FRAME.clear(),
            "c.parquet": pl.concat([FRAME] * 2),
        },
    ],
)
def test_folders(write, files):
    assert cells(counted(write(files), **ROLES)) == TWICE


def test_columns_that_only_folders_give(write):
    files = {f"g={g}/s={s}/a.parquet": pl.DataFrame({"x": [1, 2]}) for g, s in TWICE}
    root = write(files | {"g=__HIVE_DEFAULT_PARTITION__/s=0.3/a.parquet": pl.DataFrame({"x": [1]})})
    assert cells(counted(root, **ROLES)) == TWICE | {(None, 0.3): 1}


def test_a_folder_gives_a_code_as_text(write):
    root = write({f"run=7/g={code}/a.parquet": FRAME.drop("g")[0] for code in ("01", "1")})
    assert open_table(root / "run=7").frame().rows() == [(0.1, "01"), (0.1, "1")]


def test_globs(write):
    root = write(
        {"x [1]/a.csv": TWO, "x [1]/b.csv": SWAPPED, "x [1]/notes.txt": "no", "y/c.csv": SWAPPED}
    )
    assert cells(counted(root / "x [1]" / "*.csv", **ROLES)) == TWICE
    assert cells(counted(root / "**" / "[ac].csv", **ROLES)) == TWICE
    with pytest.raises(InputError, match="There is no file"):
        counted(root / "*.parquet", **ROLES)


def test_a_real_file_is_never_a_pattern(write):
    root = write({"a[1].parquet": FRAME, "a1.parquet": FRAME.with_columns(s=0.9)})
    assert cells(counted(root / "a[1].parquet", **ROLES)) == dict.fromkeys(TWICE, 1)


def test_the_whole_column_decides_the_decimal_mark(write):
    root = write({"a.csv": "g;s\nA;1.250\nB;2.500\n", "b.csv": "g;s\nA;0,5\nB;0,5\n"})
    assert counted(root, **ROLES).scores.tolist() == [0.5, 0.5, 1250, 2500]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"_SUCCESS": ""}, "no file in"),
        ({"a.csv": "g,s\n"}, "no rows"),
        ({"a.csv": TWO, "b.csv": ""}, r"nothing in .*b\.csv"),
        ({"a.csv": TWO, "b.csv": "A,0.3\n"}, r"b\.csv"),
        ({"a.csv": TWO, "b.csv": "g,s,x\nA,0.1,1\n"}, 'disagree on the columns "x"'),
        ({"a.csv": TWO, "b.csv": "g;s\nA;1.250\n"}, "different separators"),
        ({"a.csv": TWO, "b.parquet": FRAME}, "not of one kind"),
        ({"a.csv": TWO, "b.csv": TWO + "A,high\n"}, r"Line 4 in the part .*b\.csv"),
        ({"a": FRAME, "b": FRAME.with_columns(s=pl.col("s") / 0)}, r'Row 1 in the part .*b"'),
        ({"a": FRAME, "b": FRAME.drop("s")}, 'disagree on the columns "s"'),
        ({"a": FRAME, "y=1/b": FRAME}, 'disagree on the columns "y"'),
        ({"a": FRAME, "b": FRAME.cast({"s": pl.Float32})}, "same types"),
        ({"a.parquet": FRAME, "b.parquet": "PAR1"}, r"Cannot read .*b\.parquet"),
        ({"y=1/a.parquet": FRAME, "_delta_log/0.json": "{}"}, "not every file"),
        ({"hires.csv": TWO, "hires (1).csv": TWO}, r"\(1\)\.csv.* and .*hires\.csv.* identical"),
        ({"a.parquet": FRAME, "old/a.parquet": FRAME}, "identical"),
        ({"y=1/a.csv": TWO, "y=1/b.csv": TWO, "y=2/a.csv": SWAPPED}, "identical"),
    ],
)
def test_refusals(write, files, message):
    with pytest.raises(InputError, match=message):
        counted(write(files), **ROLES)


@pytest.mark.parametrize("place", ["t", "t/data", "t/data/y=1", "t/**/*.parquet", "*/data/*/*"])
@pytest.mark.parametrize("version", ["v2.metadata.json", "00001-9f2c.gz.metadata.json"])
def test_an_iceberg_table(write, place, version):
    files = {"t/data/y=1/a.parquet": FRAME, "t/data/y=1/b.parquet": FRAME[0]}
    root = write(files | {f"t/metadata/{version}": "{}"})
    with pytest.raises(InputError, match="Iceberg"):
        counted(root / place, **ROLES)


def test_other_metadata_is_no_iceberg_table(write):
    root = write({"data/a.parquet": FRAME, "metadata/survey.metadata.json": "{}"})
    assert open_table(root / "data").frame().equals(FRAME)


def test_a_linked_part_is_not_counted_twice(write):
    root = write({"a.csv": TWO})
    (root / "latest.csv").symlink_to(root / "a.csv")
    with pytest.raises(InputError, match="count twice"):
        counted(root, **ROLES)


def test_no_part_is_replaced(write):
    root = write({"a.csv": SWAPPED, "b.csv": TWO})
    with pytest.raises(InputError, match="is an input"):
        fr.certify(fr.audit(root, **ROLES)).save(root / "b.csv")
    done = fairreport("audit", "*.csv", "--group", "g", "--score", "s", "-o", "b.csv", cwd=root)
    assert done.returncode == 2 and "is an input" in done.stderr
    with pytest.raises(InputError, match="only one file"):
        with_column(open_table(root), pl.Series("new", [0] * 4), ".csv", like="s")
    assert (root / "b.csv").read_text() == TWO
