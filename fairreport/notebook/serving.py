"""The panel as a page of its own, served by Voila to this machine only."""

import importlib.util
import json
import os
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import nbformat

from fairreport.errors import InputError

_ARGUMENTS = "FAIRREPORT_PANEL"
# The arguments travel in the environment, so that no user's text becomes code.
_CELL = f"""import json, os
import fairreport as fr

arguments = json.loads(os.environ["{_ARGUMENTS}"])
os.chdir(arguments.pop("folder"))
fr.panel(**arguments)"""


def serve(arguments: dict[str, Any], port: int, open_browser: bool) -> int:
    """Run until interrupted, and return the server's exit code."""
    if not all(map(importlib.util.find_spec, ("voila", "ipykernel"))):
        raise InputError(
            'The panel needs the lab extra. In the project\'s folder: pip install ".[lab]"'
        )
    port, token = _free_port(port), secrets.token_hex(24)
    with tempfile.TemporaryDirectory() as folder:
        environment = {
            **os.environ,
            _ARGUMENTS: json.dumps({**arguments, "folder": str(Path.cwd())}),
            # Not on the command line, where other users of the machine could read it.
            "JUPYTER_TOKEN": token,
            "JUPYTER_PATH": os.pathsep.join(filter(None, [folder, os.environ.get("JUPYTER_PATH")])),
        }
        command = [sys.executable, "-m", "voila", str(_notebook(Path(folder))), "--token"]
        command += [
            "--Voila.ip=127.0.0.1",
            f"--port={port}",
            f"--Voila.open_browser={open_browser}",
        ]
        command += ["--Voila.port_retries=0", "--Voila.log_level=WARN"]
        server = subprocess.Popen(command, env=environment)
        signal.signal(signal.SIGTERM, lambda *_: server.terminate())
        try:
            while server.poll() is None and not _answers(port):
                time.sleep(0.1)
            if server.poll() is None:
                address = f"http://127.0.0.1:{port}/?token={token}"
                print(f"The panel is at {address}\nPress Ctrl-C to stop it.", flush=True)
            return server.wait()
        except KeyboardInterrupt:
            server.terminate()
            server.wait()
            return 0


def _free_port(wanted: int) -> int:
    try:
        probe = socket.create_server(("127.0.0.1", wanted))
    except OSError:
        probe = socket.create_server(("127.0.0.1", 0))
    with probe:
        return int(probe.getsockname()[1])


def _answers(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def _notebook(folder: Path) -> Path:
    # A kernel of our own, since the machine's default one may be another Python.
    kernel = folder / "kernels" / "fairreport"
    kernel.mkdir(parents=True)
    launch = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    names = {"display_name": "fairreport", "language": "python"}
    (kernel / "kernel.json").write_text(json.dumps({"argv": launch, **names}))
    cells = [nbformat.v4.new_markdown_cell("# fairreport"), nbformat.v4.new_code_cell(_CELL)]
    notebook = nbformat.v4.new_notebook(cells=cells)
    notebook.metadata.kernelspec = {"name": "fairreport", **names}
    path = folder / "fairreport.ipynb"
    nbformat.write(notebook, path)
    return path
