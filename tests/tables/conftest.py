import io
import math

import pytest

from fairreport.errors import InputError
from fairreport.settings.setup import Setup
from fairreport.tables.clean.groups import MISSING
from fairreport.tables.tally.counting import count_people


def _count(data, **settings):
    """`count_people` with flat keywords. Text and bytes are a file's content."""
    if isinstance(data, str):
        data = data.encode()
    if isinstance(data, bytes):
        data = io.BytesIO(data)
    return count_people(data, Setup().updated({"group": "g", **settings}))


@pytest.fixture
def count():
    return _count


@pytest.fixture
def cells():
    """Counts by (groups..., score, decision, label), with None for missing."""

    def cells(data, **settings):
        tally = _count(data, **settings)
        parts = [
            [None if code == MISSING else attribute.groups[code] for code in attribute.codes]
            for attribute in tally.attributes
        ]
        if tally.scores is not None:
            parts.append([None if math.isnan(score) else score for score in tally.scores.tolist()])
        for outcome in filter(None, (tally.decisions, tally.labels)):
            parts.append([None if value == MISSING else value for value in outcome.values.tolist()])
        result = dict(zip(zip(*parts, strict=True), tally.counts.tolist(), strict=True))
        assert len(result) == len(tally.counts)
        return result

    return cells


@pytest.fixture
def refused():
    """Asserts an InputError whose message holds every one of the fragments."""

    def refused(data, *fragments, **settings):
        with pytest.raises(InputError) as caught:
            _count(data, **settings)
        for fragment in fragments:
            assert fragment in str(caught.value)

    return refused
