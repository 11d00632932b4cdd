"""The panel as a Jupyter widget, and the static HTML that a saved notebook keeps of it."""

import secrets
from collections.abc import Sequence
from html import escape
from typing import TYPE_CHECKING, Any, Unpack

import anywidget
import ipywidgets as widgets
import traitlets
from IPython.display import DisplayHandle, display

from fairreport.api import resolve_setup
from fairreport.keywords import takes_settings
from fairreport.notebook.cells import PANEL_TEXT, PANEL_TYPE, PROBLEM_TYPE, VIEW_TYPE
from fairreport.notebook.panel import rendering
from fairreport.notebook.panel.page import Message, bundle_scripts, handle_message, stylesheet
from fairreport.notebook.panel.sources import Source
from fairreport.notebook.panel.state import PanelState, initial_state
from fairreport.notebook.panel.views import verify
from fairreport.notebook.panel.views.tabs import all_fields
from fairreport.output.inputs import input_sources
from fairreport.output.writing import StrPath
from fairreport.report.writers.notebook import CERTIFICATE_TYPE, audit_output, certificate_output
from fairreport.results import Audit, Certificate
from fairreport.settings.columns import Columns
from fairreport.settings.policy import Policy
from fairreport.settings.reading import Reading
from fairreport.tables.estimators import scored_table

if TYPE_CHECKING:
    from fairreport.keyword_types import AuditKeywords


def saved_output(state: PanelState, panel_id: str) -> dict[str, str]:
    """Build the output that a notebook saves of a panel: the record, and no rows.

    A live panel hides it.
    """
    output = {"text/plain": "No result.", "text/html": "<p>The panel has no result.</p>"}
    if state.certificate and (
        len(state.records) > 1 or any(review.parts for review in state.certificate.record.reviews)
    ):
        output = certificate_output(state.certificate.record)
    elif state.audits:
        output = audit_output(state.record)
        if state.certificate and state.particulars():
            output[CERTIFICATE_TYPE] = state.certificate.record.model_dump_json()
    if state.certificate is None and (state.loaded or state.uploading):
        output[PROBLEM_TYPE] = "Its audit has not been run."
        if state.problem:
            # The message itself may quote a row.
            place = rendering.label_of(state.problem[0], all_fields(job=state.job))
            output[PROBLEM_TYPE] = f"It shows an error about {place}."
    opening = f'<div class="fr-saved-{escape(panel_id)} fr-revision-{state.revision}">'
    return {**output, "text/html": f"{opening}{output['text/html']}</div>", PANEL_TYPE: panel_id}


class MessageChannel(widgets.Layout):  # type: ignore[misc]
    """A stock widget model that carries the panel's messages.

    anywidget drops every message to a model that took over two seconds to load, and a stock model
    has no such limit. Pages travel as messages, so no row or password enters the widget state.
    """

    _saved = traitlets.Dict().tag(sync=True)


class Panel(anywidget.AnyWidget):
    """A widget that audits a table and issues its certificate. Get one from `panel`."""

    _esm = bundle_scripts("morph", "panel", "saving", "notebook")
    _css = stylesheet()
    _line = traitlets.Instance(MessageChannel).tag(sync=True, **widgets.widget_serialization)

    def __init__(self, state: PanelState) -> None:
        self._panel_state, self._id = state, secrets.token_hex(8)
        self._outputs: list[DisplayHandle] = []
        self._saved_revision = state.revision
        super().__init__(_line=MessageChannel(_saved=saved_output(state, self._id)))
        self._line.on_msg(self._received)

    @property
    def audit(self) -> Audit | None:
        """The audit on show, or None when there are no data or an error stands in its place."""
        state = self._panel_state
        if state.loaded and not (state.has_run or state.previous_source or state.uploading):
            state.run()
            self._received(None, {"action": "look"}, [])
        return state.audits.get(state.stage)

    @property
    def policy(self) -> Policy:
        """The policy that the controls describe."""
        return (
            self._panel_state.record.policy
            if self._panel_state.audits
            else self._panel_state.setup().policy
        )

    @property
    def certificate(self) -> Certificate | None:
        """What the download buttons would save."""
        return self._panel_state.issue_certificate() if self.audit else None

    def _received(self, _: Any, message: Message, buffers: list[memoryview]) -> None:
        """Answer a message from the browser, and keep the saved output up to date."""
        reply, file = handle_message(self._panel_state, message, b"".join(buffers))
        if self._saved_revision != self._panel_state.revision:
            self._saved_revision = self._panel_state.revision
            self._line._saved = saved_output(self._panel_state, self._id)
            for output in self._outputs:
                output.update(self._line._saved, raw=True)
        self._line.send({**reply, "to": message.get("id")}, [file] if file else [])

    def _ipython_display_(self, **_: Any) -> None:
        bundle: Any = self._repr_mimebundle_()
        view = {VIEW_TYPE: bundle[0][VIEW_TYPE], "text/plain": PANEL_TEXT}
        display(view, metadata=bundle[1], raw=True)
        output = display(self._line._saved, raw=True, display_id=True)
        self._outputs += [output] if output else []

    def close(self) -> None:
        self._line.close()
        super().close()

    def __repr__(self) -> str:
        return PANEL_TEXT


@takes_settings(Columns, Policy, Reading)
def panel(
    data: Any = None,
    *,
    policy: Policy | StrPath | None = None,
    system: str | None = None,
    issuer: str | None = None,
    period: str | None = None,
    estimator: Any = None,
    features: Sequence[str] | None = None,
    **settings: "Unpack[AuditKeywords]",
) -> Panel:
    """Open an interactive audit in a notebook. All that it takes is optional.

    Parameters
    ----------
    data : path or table, optional
        As for `fairreport.audit`. The path of a certificate opens the page that verifies it.
    policy : Policy or path, optional
        A Policy or a TOML policy file.
    system, issuer, period : str, optional
        As for `fairreport.certify`.
    estimator : fitted estimator, optional
        A model that scores the rows, in place of `score`.
    features : sequence of str, optional
        The columns that an estimator takes. By default, those it was fitted on.
    **settings
        The columns, limits and reading options below. Each overrides the policy, unless it is None.

    Returns
    -------
    Panel
        A widget, which shows when it is a cell's last value.

    Examples
    --------
    >>> panel("scores.csv", score="score", group="sex")  # doctest: +SKIP
    """
    source = None if data is None else data if isinstance(data, Source) else Source.of(data)
    setup, inputs = resolve_setup(policy, settings)
    if source and source.path and verify.is_certificate(source.path):
        return Panel(verify.recipient_state(source.path, setup, inputs))
    if estimator is not None or features is not None:
        table, setup = scored_table(data, setup, estimator, features)
        source = Source(
            table, "Your table, scored by the estimator", id(data), inputs=input_sources(data)
        )
    return Panel(initial_state(source, setup, inputs, system=system, issuer=issuer, period=period))
