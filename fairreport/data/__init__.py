"""Files and frames to a Tally."""

from fairreport.data.counting import tally
from fairreport.data.groups import group_key
from fairreport.data.opening import open_table
from fairreport.data.resolution import Precision
from fairreport.data.table import Table
from fairreport.data.tally import MISSING, Attribute, Outcome, Tally
from fairreport.records.source import Columns, Reading

__all__ = [
    "MISSING",
    "Attribute",
    "Columns",
    "Outcome",
    "Precision",
    "Reading",
    "Table",
    "Tally",
    "group_key",
    "open_table",
    "tally",
]
