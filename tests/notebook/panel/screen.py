"""A panel without a browser: its pages are read, and its controls are worked by their labels."""

import json
from contextlib import chdir
from pathlib import Path
from tempfile import mkdtemp

from bs4 import BeautifulSoup
from nbformat.v4 import new_code_cell, new_output

import fairreport as fr

ADULT = {"score": "score", "group": "sex", "threshold": 0.5, "max_distance": 0.05}


def words(node):
    return " ".join(node.get_text(" ").split())


class Screen:
    def __init__(self, data=None, **settings):
        self.panel = fr.panel(data, **settings)
        self.panel._line.send = self._draw
        self._revision = self.file = None
        self._secrets = {}
        self.send("look")

    def _draw(self, reply, buffers):
        self.page, self._revision = BeautifulSoup(reply["page"], "html.parser"), reply["revision"]
        self.file = (reply["file"], buffers[0]) if "file" in reply else None
        assert "Something unexpected" not in reply["page"], self.alert

    def send(self, action, name="", value=None, buffers=(), **rest):
        message = {"action": action, "name": name, "value": value, "revision": self._revision}
        self.panel._line._handle_custom_msg({**message, **rest}, list(buffers))
        return self

    @property
    def text(self):
        return words(self.page)

    @property
    def alert(self):
        return " ".join(words(alert.p) for alert in self.page.select("[role=alert]"))

    @property
    def verdict(self):
        return words(self.page.select_one(".fr-status"))

    @property
    def cell(self):
        """As a notebook saves it."""
        return new_code_cell(outputs=[new_output("display_data", self.panel._line._saved)])

    def field(self, label, inside=None):
        scope = self.field(inside) if inside else self.page
        names = scope.select(".fr-field > label, .fr-field > .fr-label")
        found = [name.parent for name in names if words(name) == label]
        assert len(found) == 1, (label, [words(name) for name in names])
        return found[0]

    def enter(self, label, value, inside=None):
        """Type text, choose an option by its words, or tick the boxes that start with these."""
        field = self.field(label, inside)
        control = field.select_one("input, select, textarea")
        if control.name == "select":
            fitting = [option for option in control("option") if words(option).startswith(value)]
            (option,) = [option for option in fitting if words(option) == value] or fitting
            return self.send("set", control["data-name"], json.loads(option["value"]))
        if control.get("type") == "password":
            self._secrets[control["data-name"]] = value
            return self
        if ticks := field.select(".fr-ticks label"):
            value = [tick.input["value"] for tick in ticks if words(tick).startswith(tuple(value))]
        return self.send("set", control.get("data-name", field["data-key"]), value)

    def add(self, label, column, **parts):
        self.enter(label, column)
        for part, value in parts.items():
            self.enter(part.replace("_", " "), value, inside=label)
        return self

    def click(self, *labels):
        for label in labels:
            buttons = self.page.select("[data-action]")
            names = [button.get("aria-label") or words(button.b or button) for button in buttons]
            assert label in names, (label, names)
            it = buttons[names.index(label)]
            value = json.loads(it.get("data-value", "null"))
            secret = self._secrets.pop(it.get("data-secret"), "")
            self.send(it["data-action"], it.get("data-name", ""), value, secret=secret)
        return self

    def upload(self, name, content, purpose="data"):
        assert self.page.select(f'[data-upload="{purpose}"]')
        file = {"name": name, "size": len(content), "offset": 0}
        return self.send("upload", purpose, file, [memoryview(content)])

    def download(self, label, folder):
        name, content = self.click(label).file
        (folder / name).write_bytes(content)
        return folder / name


def ran(screen, folder):
    """The certificate that the panel's code saves."""
    if not screen.click("Issue").page.pre:
        screen.click("Repeat it in Python")
    with chdir(place := Path(mkdtemp(dir=folder))):
        exec(screen.page.pre.text, {})
    (saved,) = place.iterdir()
    return fr.load(saved)
