"""An export holds what the widgets on screen hold, or refuses."""

from unittest import mock

import ipywidgets
import pytest
from nbformat.v4 import new_code_cell, new_output

from fairreport.errors import InputError
from fairreport.notebook.saved_outputs import notebook_certificate
from tests import cases
from tests.notebook.samples import notebook, showing

PASSING, FAILING = (cases.certificate(name).audit for name in ("within", "outside"))


def displayed(widget):
    if hasattr(widget, "_repr_mimebundle_"):
        return widget._repr_mimebundle_()
    with mock.patch("ipywidgets.widgets.widget.display") as display:  # ipywidgets 7
        widget._ipython_display_()
    return display.call_args.args[0]


def beside_a_pass(widget, *, state=False, **metadata):
    output = new_output("display_data", displayed(widget))
    book = notebook(showing(PASSING), new_code_cell(outputs=[output], metadata=metadata))
    if state:
        saved = ipywidgets.Widget.get_manager_state()
        book.metadata.widgets = {"application/vnd.jupyter.widget-state+json": saved}
    return notebook_certificate(book, "Review", {})


def holding(audit):
    return ipywidgets.Output(outputs=[new_output("display_data", audit._repr_mimebundle_())])


def test_an_audit_in_an_output_is_exported_or_the_export_is_refused():
    late = ipywidgets.VBox(
        [*(ipywidgets.Label("A long heading") for _ in range(9)), holding(FAILING)]
    )
    for widget in holding(FAILING), ipywidgets.Tab([late]):
        assert beside_a_pass(widget, state=True).audits == (PASSING, FAILING)
        with pytest.raises(InputError, match="A widget in cell 2 from the top may hold an audit"):
            beside_a_pass(widget)


def test_a_widget_that_can_hold_no_audit_is_no_obstacle():
    for widget in ipywidgets.IntSlider(), ipywidgets.HBox([ipywidgets.FloatProgress()]):
        assert beside_a_pass(widget).verdict == "within"
    assert beside_a_pass(ipywidgets.Output(), tags=["no-audit"]).verdict == "within"
    assert beside_a_pass(ipywidgets.Output(), state=True).verdict == "within"


def test_a_panel_that_version_1_saved_without_a_result_is_refused():
    failed = new_output("display_data", {"text/plain": "The panel has no result."})
    with pytest.raises(InputError, match="The panel in cell 2"):
        notebook_certificate(notebook(showing(PASSING), new_code_cell(outputs=[failed])), "", {})
