"""The tabs, in order. Only the one in sight is drawn."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

from markupsafe import Markup

from fairreport.notebook.panel.fields import Field, fields_for
from fairreport.notebook.panel.jobs import QUICK
from fairreport.notebook.panel.rendering import Renderer
from fairreport.notebook.panel.state import Action, PanelState
from fairreport.notebook.panel.views import before_run, data, issue, repair, result, reviews


@dataclass(frozen=True)
class View:
    """A page of the panel: how it is drawn, when it is offered, and what its buttons do."""

    title: str
    draw: Callable[[Renderer, PanelState], Markup]
    applies: Callable[[PanelState], object] = lambda state: state.audits
    actions: Mapping[str, Action] = field(default_factory=dict)
    """What its buttons do. An action that returns a file downloads it."""
    fields: Sequence[Field] = ()
    """Those of its controls that a message may name."""
    purpose: str = ""
    """The question that it answers, which stands at its top."""
    tab: str = ""
    """Views with the same tab share it, and a row of buttons chooses among them."""


_EXPLORE = "Explore"


def _review(title: str, call: str, **rest: Any) -> View:
    controls = reviews.fields_of(call)
    draw, purpose = partial(reviews.draw, call), reviews.WORDS[call].purpose
    return View(title, draw, fields=controls, purpose=purpose, tab=_EXPLORE, **rest)


VIEWS = {
    "review": View(
        "Check first", before_run.draw, lambda state: not state.has_run, before_run.ACTIONS
    ),
    "result": View("Result", result.draw, lambda state: state.has_run),
    "details": View("Details", result.draw_details),
    "compare": _review("Models", "compare", applies=reviews.has_scores),
    "explain": _review("Drivers", "explain", applies=reviews.has_scores),
    "trend": _review("Trend", "trend", actions=reviews.ACTIONS),
    "scan": _review("Scan", "scan", applies=reviews.is_lone),
    "monitor": _review("Monitor", "monitor", applies=reviews.is_lone),
    # Last, so that opening the tab does not start the slow work of a repair.
    "repair": View(
        "Repair",
        repair.draw,
        repair.applies,
        repair.ACTIONS,
        repair.FIELDS,
        repair.PURPOSE,
        _EXPLORE,
    ),
    "data": View("Data", data.draw, lambda _: True, fields=data.FIELDS),
    "issue": View("Issue", issue.draw, actions=issue.ACTIONS, fields=issue.FIELDS),
}


@cache
def all_fields(view: str = "", job: str = QUICK) -> dict[str, Field]:
    """Return the fields of the form and of every view, by name.

    A review's field is also listed under its keyword, by which messages name it. Where two reviews
    share a keyword, it is that of `view`.
    """
    of_views = {field.name: field for held in VIEWS.values() for field in held.fields}
    preferred = (*of_views.values(), *(VIEWS[view].fields if view in VIEWS else ()))
    by_keyword = {field.name.rpartition(".")[2]: field for field in preferred}
    return by_keyword | fields_for(job) | of_views
