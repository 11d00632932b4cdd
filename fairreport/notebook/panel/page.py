"""The panel as one page of HTML, which answers each message from the browser with the next."""

from functools import cache
from pathlib import Path
from typing import Any

from markupsafe import Markup

from fairreport.notebook.panel import setting_changes
from fairreport.notebook.panel.actions import ACTIONS
from fairreport.notebook.panel.drawing import Pen, element_id
from fairreport.notebook.panel.fields import SECTIONS
from fairreport.notebook.panel.notices import Notice, caught
from fairreport.notebook.panel.state import File, Request, Workbench
from fairreport.notebook.panel.views import verify
from fairreport.notebook.panel.views.tabs import VIEWS, all_fields
from fairreport.report.wording.translation import naming
from fairreport.report.wording.words import headline
from fairreport.report.writers.html import environment

Message = dict[str, Any]
_OVERTAKEN = "The panel was changed in another window. This is how it stands now. Try again."


@cache
def script(*names: str) -> str:
    """Several of the browser's modules as one, which is all that a widget can load."""
    texts = (
        (Path(__file__).parent / "browser" / f"{name}.js").read_text("utf-8") for name in names
    )
    lines = (line for text in texts for line in text.splitlines(keepends=True))
    return "".join(line for line in lines if not line.startswith("import "))


@cache
def style() -> str:
    return environment().get_template("notebook/panel.css").render()


def answer(bench: Workbench, message: Message, piece: bytes = b"") -> tuple[Message, bytes]:
    """Do what a message asks. The reply has the page, and the name of any file that follows."""
    action, name, value = message["action"], message.get("name", ""), message.get("value", {})
    file: File | None = None
    if action != "look" and not message.get("quiet"):
        bench.notices = {}
    overtaken = action != "look" and message.get("revision") != bench.revision
    if overtaken:
        bench.notices[""] = Notice(_OVERTAKEN, is_error=True)
    elif action != "look":
        actions = ACTIONS | {
            key: handler for view in VIEWS.values() for key, handler in view.actions.items()
        }
        request = Request(
            name,
            {**value, "piece": piece} if action == "upload" else value,
            message.get("secret", ""),
        )
        with caught(lambda notice: bench.notices.update({name or action: notice})):
            file = actions[action](bench, request)
    reply = {"page": page(bench), "revision": bench.revision, "overtaken": overtaken}
    reply |= {"failed": any(notice.is_error for notice in bench.notices.values())}
    reply |= {"focus": element_id(name)} if action == "go" else {}
    return (reply | {"file": file[0]}, file[1]) if file else (reply, b"")


def page(bench: Workbench) -> str:
    pen, body = Pen(bench, all_fields()), Markup()
    working = bool(bench.workspace and not (bench.earlier or bench.arriving))
    with caught(pen.complain):
        body = _at_work(pen, bench) if working else _start(pen)
    verdict = headline(bench.verdict) if bench.audits else None
    return str(pen.template("frame", body=body, verdict=verdict, working=working))


def _start(pen: Pen) -> Markup:
    kinds, relations = setting_changes.KINDS, setting_changes.RELATIONS
    return pen.template("start", kinds=kinds, relations=relations, verify=verify.draw)


def _at_work(pen: Pen, bench: Workbench) -> Markup:
    tabs = {key: view for key, view in VIEWS.items() if view.applies(bench)}
    tab = bench.values["tab"] if bench.values.get("tab") in tabs else next(iter(tabs))
    if bench.problem and (field := pen.known.get(bench.problem[0])):
        bench.opened.add(field.section)
    view = Markup()
    with caught(pen.complain), naming(pen.label):
        view = tabs[tab].draw(pen, bench)
    by_tab: dict[str, dict[str, str]] = {}
    for key, member in tabs.items():
        by_tab.setdefault(member.tab or member.title, {})[key] = member.title
    bench.held[f"last in {tabs[tab].tab}"] = tab
    first = next(iter(bench.audits.values()), None)
    return pen.template(
        "workbench",
        sections={key: title for key, title in SECTIONS.items() if _has_controls(pen, key)},
        tabs=by_tab,
        tab=tab,
        view=view,
        changes=first.policy.changes_after_verdict(first.digest) if first else {},
    )


def _has_controls(pen: Pen, section: str) -> bool:
    fields = (field for field in pen.known.values() if field.section == section)
    return any(field.name in pen.bench.values or field.applies(pen.bench) for field in fields)
