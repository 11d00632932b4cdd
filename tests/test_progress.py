import io
import sys
import threading

import pytest

import fairreport as fr
from fairreport import progress


class Screen(io.StringIO):
    def __init__(self, terminal):
        super().__init__()
        self.terminal, self.drawn = terminal, threading.Event()

    def isatty(self):
        return self.terminal

    def write(self, text):
        if "50%" in text:
            self.drawn.set()
        return super().write(text)


def screen(monkeypatch, terminal):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", Screen(terminal))
    return sys.stderr


def test_long_work_is_drawn_on_a_terminal(monkeypatch):
    stderr = screen(monkeypatch, terminal=True)
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    with progress.display("Reading"), progress.display("Reading again"):
        progress.stage("Counting", 10)(5)
        assert stderr.drawn.wait(60)
    assert "Counting" in stderr.getvalue()


@pytest.mark.parametrize(("terminal", "delay"), [(True, 3600), (False, 0)])
def test_short_work_and_pipes_are_quiet(monkeypatch, terminal, delay):
    stderr = screen(monkeypatch, terminal)
    monkeypatch.setattr(progress, "_QUIET_SECONDS", delay)
    fr.audit({"g": ["A", "B"] * 20, "s": [0.1, 0.2] * 20}, group="g", score="s")
    assert not stderr.getvalue()
