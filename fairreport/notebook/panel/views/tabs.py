"""The tabs, in order. Only the one in sight is drawn."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

from markupsafe import Markup

from fairreport.notebook.panel.drawing import Pen
from fairreport.notebook.panel.fields import Field, fields
from fairreport.notebook.panel.state import Action, Workbench
from fairreport.notebook.panel.views import before_run, data, issue, repair, result, reviews


@dataclass(frozen=True)
class View:
    title: str
    draw: Callable[[Pen, Workbench], Markup]
    applies: Callable[[Workbench], object] = lambda bench: bench.audits
    actions: Mapping[str, Action] = field(default_factory=dict)
    """What its buttons do. An action that returns a file downloads it."""
    fields: Sequence[Field] = ()
    """Those of its controls that a message may name."""
    tab: str = ""
    """Views with the same tab share it, and a row of buttons chooses among them."""


_EXPLORE = "Explore"


def _review(title: str, call: str, **rest: Any) -> View:
    controls = reviews.fields_of(call)
    return View(title, partial(reviews.draw, call), fields=controls, tab=_EXPLORE, **rest)


VIEWS = {
    "review": View(
        "Check first", before_run.draw, lambda bench: not bench.running, before_run.ACTIONS
    ),
    "result": View("Result", result.draw, lambda bench: bench.running),
    "details": View("Details", result.draw_details),
    "compare": _review("Models", "compare", applies=reviews.has_scores),
    "explain": _review("Drivers", "explain", applies=reviews.has_scores),
    "trend": _review("Trend", "trend", actions=reviews.ACTIONS),
    # Last, since drawing it computes it.
    "repair": View("Repair", repair.draw, repair.applies, repair.ACTIONS, repair.FIELDS, _EXPLORE),
    "data": View("Data", data.draw, lambda _: True, fields=data.FIELDS),
    "issue": View("Issue", issue.draw, actions=issue.ACTIONS, fields=issue.FIELDS),
}


@cache
def all_fields() -> dict[str, Field]:
    """A review's field also answers to its keyword, by which messages name it."""
    of_views = {field.name: field for view in VIEWS.values() for field in view.fields}
    return (
        {name.rpartition(".")[2]: field for name, field in of_views.items()} | fields() | of_views
    )
