"""What a saved notebook's cells hold: their errors, and the outputs inside their widgets."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from jupyter_client.kernelspec import NoSuchKernel
from nbclient.exceptions import CellExecutionError, CellTimeoutError, DeadKernelError
from nbformat import NotebookNode

from fairreport.errors import InputError, quoted, visible

_ANSI_COLOR = re.compile(r"\x1b\[[\d;]*m")
_LONGEST_REASON = 300

VIEW_TYPE = "application/vnd.jupyter.widget-view+json"
_STATE_TYPE = "application/vnd.jupyter.widget-state+json"
PANEL_TYPE = "application/vnd.fairreport.panel"
"""Marks a panel's saved output, with the panel's ID."""
PROBLEM_TYPE = "application/vnd.fairreport.problem"
"""Why a panel that has data has no certificate."""
PANEL_TEXT = "<fairreport panel: it needs a running notebook>"
NO_AUDIT_TAG = "no-audit"
_MODEL_PREFIX = "IPY_MODEL_"

Output = Mapping[str, Any]


def cell_failure(cell: str, name: str, value: str) -> InputError:
    """Make the error that refuses to export a notebook in which a cell failed."""
    reason = " ".join(_ANSI_COLOR.sub("", f"{name}: {value}" if value else name).split())
    if len(reason) > _LONGEST_REASON:
        reason = reason[:_LONGEST_REASON] + "…"
    return InputError(
        f"{cell} failed ({visible(reason)}), so the notebook's audits may be incomplete. "
        "Fix or delete that cell, run all cells, save the notebook and export it again."
    )


@contextmanager
def explain_failures() -> Iterator[None]:
    """Turn the failures of nbconvert's --execute into InputErrors that name the fix."""
    try:
        yield
    except CellExecutionError as error:
        raise cell_failure("A cell", error.ename, error.evalue) from None
    except CellTimeoutError:
        raise InputError(
            "A cell ran out of time. Allow it more with --ExecutePreprocessor.timeout=SECONDS."
        ) from None
    except DeadKernelError:
        raise InputError(
            "The kernel died before the last cell. Run the notebook in Jupyter to find the cause."
        ) from None
    except NoSuchKernel as error:
        raise InputError(
            f"The notebook's kernel {quoted(error.name)} is not installed. Name another with "
            "--ExecutePreprocessor.kernel_name=python3."
        ) from None


def outputs_of(cell: NotebookNode, notebook: NotebookNode, place: str) -> Iterator[Output]:
    """Yield a cell's outputs, with those of every panel and Output inside its widgets."""
    models = notebook.metadata.get("widgets", {}).get(_STATE_TYPE, {}).get("state", {})
    seen: set[str] = set()

    def refuse_unless_tagged() -> None:
        if NO_AUDIT_TAG not in cell.metadata.get("tags", ()):
            raise InputError(
                f"A widget in {place} may hold an audit or a panel, and the notebook does not "
                "record what it holds. Display them outside the widget, or turn on Settings > Save "
                "Widget State Automatically, save the notebook and export it again. If it holds "
                f"neither, give the cell the tag {NO_AUDIT_TAG}."
            )

    def widget_outputs(key: str) -> Iterator[Output]:
        if key not in models:
            refuse_unless_tagged()
        elif key not in seen:
            seen.add(key)
            state = models[key].get("state", {})
            if PANEL_TYPE in (saved := state.get("_saved") or {}):
                pending = {PROBLEM_TYPE: "It was still at work on a change."}
                yield {"data": {**saved, **pending} if state.get("_pending") else saved}
            elif "fr-panel" in state.get("_dom_classes", ()):
                # The panel of version 1 kept no record in its state.
                refuse_unless_tagged()
            # An Output's own copy of a panel's result may lag behind the panel's state.
            captured = [
                output
                for output in state.get("outputs", ())
                if PANEL_TYPE not in output.get("data", {})
            ]
            yield from expand(captured, is_nested=True)
            for child in filter(None, [*state.get("children", ()), state.get("_line")]):
                yield from widget_outputs(str(child).removeprefix(_MODEL_PREFIX))

    def expand(outputs: list[Output], is_nested: bool = False) -> Iterator[Output]:
        for output in outputs:
            yield output
            data = output.get("data", {})
            text = data.get("text/plain", "")
            # A panel that is displayed by itself is followed by its own saved output.
            if VIEW_TYPE in data and (is_nested or text != PANEL_TEXT):
                key = data[VIEW_TYPE].get("model_id")
                if key in models or _may_hold_outputs(text):
                    yield from widget_outputs(key)

    return expand(cell.get("outputs", ()))


def _may_hold_outputs(text: str) -> bool:
    """Tell from a widget's repr whether it may contain an Output or a panel.

    The repr lists the widget's children, but may be cut short.
    """
    cut_short = "children=" in text and text.endswith("…")
    return cut_short or "Output(" in text or "<fairreport panel" in text
