"""One table has one digest, however it is stored."""

import csv
import gzip
import hashlib
import io
import random
import struct
from collections import Counter

import polars as pl
import pytest

NAMES = ["sex", "home region", "score", "hired"]
ROLES = {"group": NAMES[:2], "score": "score", "decision": "hired"}


def test_the_digest_is_frozen(count):
    tally = count("g,x,d\nB,,1\nÄ,0.5,0\nb,-0.0,\nÄ,0.5,0\n,0.5,1\n", score="x", decision="d")
    by_hand = b"".join(
        [
            b"fairreport tally 1\n",
            struct.pack("<3q", 4, 1, 2),
            struct.pack("<q1sq2s", 1, b"b", 2, "ä".encode()),
            struct.pack("<4i", 0, -1, 1, 0),
            struct.pack("<q3dQ", 1, 0.0, 0.5, 0.5, 0x7FF8000000000000),
            struct.pack("<q4b", 1, -1, 1, 0, 1),
            struct.pack("<q", 0),
            struct.pack("<4q", 1, 1, 2, 1),
        ]
    )
    assert tally.digest == f"sha256:{hashlib.sha256(by_hand).hexdigest()}"
    assert tally.digest == "sha256:ae7a928798bf03184a2298360dae3d9e872127fd075dbac5d068a28f15e9f01c"


def people(rng):
    scores = [None, 0.25, *(rng.randint(-500_000, 500_000) / 100 for _ in range(6))]
    regions = ["Zürich", "NA", 'the "North"', "East, West; Other", None]
    rows = [("Male", "NA", 0.25, 1), ("Female", "Zürich", 1234.5, 0)]
    for _ in range(30):
        sex, hired = rng.choice(["Male", "Female"]), rng.choice([0, 1, 1, None])
        rows.append((sex, rng.choice(regions), rng.choice(scores), hired))
    return rows


def in_some_dialect(rows, rng):
    separator = rng.choice(",;\t|")
    marks = str.maketrans(".,", rng.choice([".,", ",.", ", "]))
    form = rng.choice(["{}", "{:,.2f}", "${:,.2f}", "{:.2f} €", "{:.7e}"])
    outcomes = rng.choice([("no", "yes"), ("FALSE", "TRUE"), ("0.0", "1.0"), ("N", "Y")])
    missing = rng.choice(["", "NA", "?", "null"])
    table = [[rng.choice([name, name.upper(), f" {name} "]) for name in NAMES]]
    for sex, region, score, hired in rng.sample(rows, len(rows)):
        number = missing if score is None else form.format(score).translate(marks)
        table.append([sex, region, number, missing if hired is None else outcomes[hired]])
    if rng.random() < 0.3:
        table = [[index or "", *row] for index, row in enumerate(table)]
    if rng.random() < 0.3:
        table = [[*row, ""] for row in table]
    padding = [""] * rng.choice([0, len(table[0]) - 1])
    table.insert(rng.randrange(1, len(table)), padding)
    table = rng.choice([[], [["Hiring, 2024", *padding], padding]]) + table
    lines = [f"sep={separator}"] if rng.random() < 0.2 else []
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    joint = separator + rng.choice(["", "", " "])
    for row in table:
        written = io.StringIO()
        writer = csv.writer(written, delimiter=separator, quoting=quoting)
        writer.writerows([cell] if cell else [] for cell in row)
        lines.append(joint.join(written.getvalue().splitlines()))
    text = rng.choice(["\n", "\r\n", "\r"]).join([*lines, ""])
    content = text.encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    return gzip.compress(content) if rng.random() < 0.2 else content


@pytest.mark.parametrize("seed", range(12))
def test_dialects(cells, count, seed):
    rng = random.Random(seed)
    rows = people(rng)
    expected = count(dict(zip(NAMES, zip(*rows, strict=True), strict=True)), **ROLES).digest
    for _ in range(6):
        content = in_some_dialect(rows, rng)
        assert cells(content, **ROLES) == Counter(rows)
        assert count(content, **ROLES).digest == expected


@pytest.mark.parametrize("seed", range(3))
def test_formats_and_containers(cells, count, tmp_path, seed):
    rows = people(random.Random(seed))
    frame = pl.DataFrame(rows, schema=NAMES, orient="row")
    stored = [frame.lazy(), frame.reverse(), frame.to_pandas(), frame.to_arrow()]
    for kind in ("csv", "excel", "parquet", "ipc", "ipc_stream", "json", "ndjson"):
        path = tmp_path / f"{kind}[1].dat"
        getattr(frame, f"write_{kind}")(path)
        stored += [path, path.read_bytes()]
    expected = count(frame, **ROLES).digest
    for data in stored:
        assert cells(data, **ROLES) == Counter(rows)
        assert count(data, **ROLES).digest == expected
    counted = frame.group_by(NAMES).len().rename({"score": "x"})
    assert count(counted, **{**ROLES, "score": "x"}, count="len").digest == expected
    assert count(frame.slice(1), **ROLES).digest != expected


def test_cells_are_in_canonical_order(cells):
    counts = cells(pl.DataFrame(people(random.Random(0)), schema=NAMES, orient="row"), **ROLES)

    def rank(cell):
        sex, region, score, hired = cell
        return (
            score is None,
            score or 0,
            sex,
            (region or "").lower(),
            -1 if hired is None else hired,
        )

    assert list(counts) == sorted(counts, key=rank)
