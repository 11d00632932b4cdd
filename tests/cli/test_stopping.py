"""Real processes that get a signal, or cannot write."""

import os
import pty
import resource
import signal
import subprocess
import sys
import termios
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.tools import fairreport

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc and /dev/full")

COMMAND = [sys.executable, "-m", "fairreport"]
AUDIT = ["audit", "-", "--group", "g", "--score", "s"]
TABLE = "g,s\n" + "".join(f"{'AB'[i % 2]},{i / 50}\n" for i in range(50))
# Stands still once the first file's content is written, until a line arrives.
PAUSE = """
import os, sys
def pause(_):
    os.fsync = lambda _: None
    print("writing", flush=True)
    sys.stdin.readline()
os.fsync = pause
"""
# As on a file system that has no files without a name.
NAMED = """
from unittest import mock
mock.patch("fairreport.output.writing._open_unnamed_file", return_value=None).start()
"""
WRITE = """
from pathlib import Path
from fairreport.output.writing import write_files
def run():
    write_files({Path("old.json"): b"new", Path("new.json"): b"new"}, overwrite=True)
"""
IN_A_PROGRAM = "run()"
AS_A_COMMAND = "from fairreport.cli import application, main; application.run = run; main()"


@contextmanager
def started(command, folder, ignored=(), **options):
    def set_signals():  # The test runner may itself be ignoring some.
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.SIG_IGN if number in ignored else signal.SIG_DFL)

    options = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | options
    with subprocess.Popen(
        command, cwd=folder, text=True, preexec_fn=set_signals, **options
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until_loaded(process, library):
    while library not in Path(f"/proc/{process.pid}/maps").read_text():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.002)


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


@pytest.mark.parametrize(
    "library, delay, sent",
    [
        ("_pydantic_core", 0, signal.SIGINT),
        ("_multiarray_umath", 0, signal.SIGINT),
        ("_polars_runtime", 0, signal.SIGINT),
        ("_polars_runtime", 0, signal.SIGHUP),
        ("_typst", 0, signal.SIGINT),
        ("_typst", 0.1, signal.SIGTERM),
    ],
)
@pytest.mark.slow
def test_a_signal_during_a_run(tmp_path, library, delay, sent):
    with started([*COMMAND, "demo"], tmp_path) as process:
        wait_until_loaded(process, library)
        time.sleep(delay)
        process.send_signal(sent)
        assert (process.wait(60), process.stderr.read()) == (128 + sent, "")
    assert not list(tmp_path.glob(".*"))


@pytest.mark.parametrize(
    "work",
    [
        "sys.stdin.read()",
        "n = pl.select(n=pl.int_range(10**6)).lazy(); "
        "n.join(n, how='cross').select(pl.col('n').sin().sum()).collect(engine='streaming')",
        "typst.compile(b'#for i in range(90000) { for j in range(90000) {} }')",
    ],
    ids=["waiting for input", "polars", "typst"],
)
def test_ctrl_c_does_not_wait_for_a_library(tmp_path, work):
    code = f"def run():\n import sys, typst, polars as pl; print(flush=True); {work}\n"
    with started([sys.executable, "-c", code + AS_A_COMMAND], tmp_path) as process:
        process.stdout.readline()
        time.sleep(0.3)
        process.send_signal(signal.SIGINT)
        assert (process.wait(10), process.stderr.read()) == (130, "")


def test_an_ignored_hangup_stays_ignored(tmp_path):
    with started([*COMMAND, *AUDIT], tmp_path, ignored=[signal.SIGHUP]) as process:
        wait_until_loaded(process, "_pydantic_core")
        process.send_signal(signal.SIGHUP)
        assert process.communicate(TABLE)[1] == "" and process.returncode == 0


def test_ctrl_c_at_a_prompt_gives_the_terminal_back(tmp_path, monkeypatch):
    monkeypatch.delenv("FAIRREPORT_KEY_PASSWORD", raising=False)
    ours, terminal = pty.openpty()
    command = [*COMMAND, "keygen", "--name", "Model Risk", "-o", "key.p12"]
    with started(command, tmp_path, stdin=terminal, start_new_session=True) as process:
        assert process.stderr.read(12) == "A passphrase"
        assert not termios.tcgetattr(terminal)[3] & termios.ECHO
        time.sleep(0.1)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130 and "Traceback" not in process.stderr.read()
    assert termios.tcgetattr(terminal)[3] & termios.ECHO and not contents(tmp_path)
    os.close(ours)
    os.close(terminal)


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize("way", [IN_A_PROGRAM, AS_A_COMMAND], ids=["program", "command"])
@pytest.mark.parametrize("staging", ["", NAMED], ids=["nameless", "named"])
def test_a_signal_while_writing_leaves_all_or_nothing(tmp_path, sent, way, staging):
    (tmp_path / "old.json").write_text("old")
    with started([sys.executable, "-c", PAUSE + staging + WRITE + way], tmp_path) as process:
        assert process.stdout.readline() == "writing\n"
        process.send_signal(sent)
        process.communicate("\n")
    assert process.returncode == (-sent if way == IN_A_PROGRAM else 128 + sent)
    assert contents(tmp_path) in ({"old.json": "old"}, {"old.json": "new", "new.json": "new"})


def test_a_kill_while_writing_leaves_nothing(tmp_path):
    try:
        os.close(os.open(tmp_path, os.O_TMPFILE | os.O_WRONLY))
    except OSError:
        pytest.skip("this file system has no files without a name")
    (tmp_path / "old.json").write_text("old")
    with started([sys.executable, "-c", PAUSE + WRITE + IN_A_PROGRAM], tmp_path) as process:
        assert process.stdout.readline() == "writing\n"
        process.kill()
    assert contents(tmp_path) == {"old.json": "old"}


@pytest.mark.parametrize("words", [["--help"], ["--version"], ["schema"], AUDIT], ids=str)
@pytest.mark.slow
def test_standard_output_that_is_full_or_closed(tmp_path, words):
    with (
        Path("/dev/full").open("w") as full,
        started([*COMMAND, *words], tmp_path, stdout=full) as process,
    ):
        message = process.communicate(TABLE)[1]
    assert message == "Error: Standard output cannot be written: No space left on device.\n"
    assert process.returncode == 6
    reader, writer = os.pipe()
    os.close(reader)
    with started([*COMMAND, *words], tmp_path, stdout=writer) as process:
        assert process.communicate(TABLE)[1] == "" and process.returncode == 6
    os.close(writer)


@pytest.mark.slow
def test_an_error_keeps_its_code_when_it_cannot_be_printed(tmp_path):
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([*COMMAND, "verify", "absent.pdf"], cwd=tmp_path, stderr=full)
    assert done.returncode == fairreport("verify", "absent.pdf", cwd=tmp_path).returncode == 2


@pytest.mark.parametrize("name", ["c.json", "c.xlsx"])
@pytest.mark.slow
def test_a_file_that_does_not_fit(tmp_path, name):
    (tmp_path / name).write_text("old")
    with started([*COMMAND, *AUDIT, "-o", name, "--overwrite"], tmp_path) as process:
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (500, 500))
        message = process.communicate(TABLE)[1]
    assert process.returncode == 6 and len(message.splitlines()) == 1, message
    assert contents(tmp_path) == {name: "old"}
