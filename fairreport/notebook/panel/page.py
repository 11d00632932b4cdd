"""Handling each message from the browser, and rendering the page that answers it."""

from functools import cache
from pathlib import Path
from typing import Any

from markupsafe import Markup

from fairreport.notebook.panel import setting_changes
from fairreport.notebook.panel.actions import ACTIONS
from fairreport.notebook.panel.fields import JOB_FIELD, SECTIONS, Field
from fairreport.notebook.panel.jobs import JOBS
from fairreport.notebook.panel.notices import Notice, catch_errors
from fairreport.notebook.panel.rendering import Renderer, element_id, label_of
from fairreport.notebook.panel.review_runs import NEXT_TREND_FILE
from fairreport.notebook.panel.state import PARTICULARS, SETTINGS, Download, PanelState, Request
from fairreport.notebook.panel.views import verify
from fairreport.notebook.panel.views.tabs import VIEWS, all_fields
from fairreport.report.wording.translation import label_settings
from fairreport.report.wording.words import headline_badge
from fairreport.report.writers.html import environment
from fairreport.text import plain

Message = dict[str, Any]
_STALE_PAGE = "The panel was changed in another window. This is how it stands now. Try again."


@cache
def bundle_scripts(*names: str) -> str:
    """Join several JavaScript modules into one, since a widget can load only one."""
    texts = (
        (Path(__file__).parent / "browser" / f"{name}.js").read_text("utf-8") for name in names
    )
    lines = (line for text in texts for line in text.splitlines(keepends=True))
    return "".join(line for line in lines if not line.startswith("import "))


@cache
def stylesheet() -> str:
    return environment().get_template("notebook/panel.css").render()


def handle_message(
    state: PanelState, message: Message, piece: bytes = b""
) -> tuple[Message, bytes]:
    """Do what a message asks. The reply has the page, and the name of any file that follows."""
    action, name, value = message["action"], message.get("name", ""), message.get("value", {})
    file: Download | None = None
    if action != "look" and not message.get("quiet"):
        state.notices, state.not_kept = {}, []
    is_stale = action != "look" and message.get("revision") != state.revision
    if is_stale:
        state.notices[""] = Notice(_STALE_PAGE, is_error=True)
    elif action != "look":
        actions = ACTIONS | {
            key: handler for view in VIEWS.values() for key, handler in view.actions.items()
        }
        request = Request(
            name,
            {**value, "piece": piece} if action == "upload" else value,
            message.get("secret", ""),
        )
        before = dict(state.values)
        with catch_errors(lambda notice: state.notices.update({name or action: notice})):
            file = actions[action](state, request)
        meant = (name.partition(".")[0], name, *(value if action == "answer" else ()))
        lost = setting_changes.not_kept(before, state.values)
        state.not_kept += (key for key in lost if key not in meant and _label(state, key))
    reply = {"page": render_page(state), "revision": state.revision, "overtaken": is_stale}
    reply |= {"failed": any(notice.is_error for notice in state.notices.values())}
    reply |= {"focus": element_id(name)} if action == "go" else {}
    return (reply | {"file": file[0]}, file[1]) if file else (reply, b"")


def _label(state: PanelState, name: str) -> str | None:
    """Label a control whose value is worth keeping, and no other."""
    call, _, part = name.partition(".")
    if part == "certify":
        return f"“Put it on the certificate” under {VIEWS[call].title}"
    worth_keeping = name in all_fields() and name not in ("kind", "path", NEXT_TREND_FILE)
    return label_of(name, all_fields(job=state.job)) if worth_keeping else None


def render_page(state: PanelState) -> str:
    """Render the whole panel: the start page, or the settings and the open tab."""
    if verify.is_open(state):
        return str(verify.draw_page(state))
    fields = all_fields(state.values.get("tab") or "", state.job)
    renderer, body = Renderer(state, fields), Markup()
    working = bool(state.loaded and not (state.previous_source or state.uploading))
    with catch_errors(renderer.report_error):
        body = _render_main(renderer, state) if working else _render_start(renderer)
    verdict = headline_badge(state.verdict) if state.audits else None
    failing = state.failing_review and VIEWS[state.failing_review].title
    not_kept = {
        word: [_label(state, name) for name in state.not_kept if (name in state.values) == remains]
        for word, remains in (("Cleared", False), ("Changed", True))
    }
    return str(
        renderer.template(
            "frame", body=body, verdict=verdict, working=working, not_kept=not_kept, failing=failing
        )
    )


def _render_start(renderer: Renderer) -> Markup:
    relations = setting_changes.RELATIONS
    return renderer.template("start", jobs=JOBS, relations=relations)


def _render_main(renderer: Renderer, state: PanelState) -> Markup:
    tabs = {key: view for key, view in VIEWS.items() if view.applies(state)}
    tab = state.values["tab"] if state.values.get("tab") in tabs else next(iter(tabs))
    if state.problem and (field := renderer.fields.get(state.problem[0])):
        state.open_sections.add(field.section)
    view = Markup()
    with catch_errors(renderer.report_error), label_settings(renderer.label):
        view = tabs[tab].draw(renderer, state)
    by_tab: dict[str, dict[str, str]] = {}
    for key, member in tabs.items():
        by_tab.setdefault(member.tab or member.title, {})[key] = member.title
    state.view_data[f"last in {tabs[tab].tab}"] = tab
    first = next(iter(state.audits.values()), None)
    return renderer.template(
        "main",
        sections={key: title for key, title in SECTIONS.items() if _has_controls(renderer, key)},
        job_field=JOB_FIELD,
        found=_search(renderer, state.values.get("search", "")),
        purpose=tabs[tab].purpose,
        tabs=by_tab,
        tab=tab,
        view=view,
        can_undo=first
        and set(first.policy.tuned) & set(SETTINGS) - set(state.first_setup.policy.tuned),
        changes=first.policy.changes_after_verdict(first.digest) if first else {},
    )


def _search(renderer: Renderer, typed: str) -> list[Field] | None:
    """List the settings whose words begin with those typed, or return None if none is typed."""
    if not (words := plain(typed).split()):
        return None

    def matches(*texts: str) -> bool:
        return all(f" {word}" in f" {plain(' '.join(texts))}" for word in words)

    settings = [f for name, f in renderer.fields.items() if name in (*SETTINGS, *PARTICULARS)]
    by_name = [f for f in settings if matches(f.label, f.name)]
    by_help = (f for f in settings if matches(f.label, f.help, SECTIONS.get(f.section, "")))
    return [*by_name, *(f for f in by_help if f not in by_name)]


def _has_controls(renderer: Renderer, section: str) -> bool:
    fields = (field for field in renderer.fields.values() if field.section == section)
    return any(
        field.name in renderer.state.values or field.applies(renderer.state) for field in fields
    )
