"""A rate that is not a count of people says so wherever it stands."""

import numpy as np
import pytest

import fairreport as fr
from fairreport.report.build import build_document
from fairreport.report.document import TableBlock
from tests.report import outputs


def certificate(**design):
    rng = np.random.default_rng(0)
    score, first = rng.random(600), rng.random(600)
    table = {"score": score, "good": rng.random(600) < score, "w": 1 + 4 * score}
    table |= {"g": np.where(first > 0.5, "Ash", "Elm"), "id": np.arange(600) // 2}
    table |= {"ash": first, "elm": 1 - first}
    table["g"] = table["g"][table["id"]]
    settings = {"group": "g", "score": "score", "label": "good", "threshold": 0.5}
    if "group_probabilities" in design:
        del table["g"], settings["group"]
    return fr.certify(fr.audit(table, **settings, **design))


@pytest.mark.parametrize(
    ("design", "word"),
    [
        ({"weight": "w"}, "weighted"),
        ({"person": "id"}, "rows"),
        ({"group_probabilities": {"g": {"Ash": "ash", "Elm": "elm"}}}, "estimate"),
    ],
)
def test_every_rate_says_what_it_is_of(design, word):
    issued = certificate(**design)
    document = build_document(issued.record.model_copy(update={"detail": "full"}))
    forest, blocks = document.summary.forest, [b for s in document.sections for b in s.blocks]
    tables = {block.title.split()[0]: block for block in blocks if isinstance(block, TableBlock)}
    (ratio,) = (
        paragraph for paragraph in document.banner.paragraphs if "a ratio of" in paragraph.text
    )
    places = [forest.head[2], forest.parts[0].subtitle, ratio.text, tables["Who"].head[-1]]
    places += [tables["Error"].note, tables["Good"].note]
    for table in ("Groups", "Error rates", "Calibration"):
        places.append(outputs.csv_rows(issued, table)[0]["rate_basis"])
    assert [place for place in places if word not in place.lower()] == []
    assert not any("% of" in cell.text for row in tables["Good"].rows for cell in row)
    assert " ".join(forest.head[2].split()) in outputs.terminal(issued.record)


def test_a_count_of_people_needs_no_proviso():
    record = certificate().record.model_copy(update={"detail": "full"})
    assert "These rates" not in fr.Certificate(record).to_html()
