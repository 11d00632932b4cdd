"""fairreport panel"""

import os
from typing import Annotated

import typer

from fairreport.cli.options import PolicyFile


def panel(
    file: Annotated[
        str | None,
        typer.Argument(metavar="[FILE]", help="A table to audit, or a certificate to verify."),
    ] = None,
    policy: PolicyFile = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port, if it is free.")] = 8866,
    browser: Annotated[bool, typer.Option(help="Open the page in a browser.")] = True,
) -> None:
    """Audit a table or verify a certificate in a browser.

    It is served on 127.0.0.1, behind a token. Press Ctrl-C to stop it.
    """
    import webbrowser
    from contextlib import suppress

    from fairreport.api import resolve_setup
    from fairreport.cli.interrupts import raise_on_signal
    from fairreport.errors import InputError, quoted
    from fairreport.notebook.panel.server import PanelServer
    from fairreport.notebook.panel.sources import Source
    from fairreport.notebook.panel.state import initial_state
    from fairreport.notebook.panel.views import verify

    setup, inputs = resolve_setup(policy, {})
    if file is not None and not os.path.exists(os.path.expanduser(file)):  # noqa: PTH110, PTH111
        raise InputError(f"There is no file {quoted(file)}. Check the path, or leave it out.")
    source = None if file is None else Source.of(file)
    if source and source.path and verify.is_certificate(source.path):
        state = verify.recipient_state(source.path, setup, inputs)
    else:
        state = initial_state(source, setup, inputs)
    # A signal must raise, and not exit at once, so that the uploaded files are deleted.
    with raise_on_signal(), suppress(KeyboardInterrupt), PanelServer(state, port) as server:
        print(f"The panel is at {server.address}\nPress Ctrl-C to stop it.", flush=True)
        if browser:
            webbrowser.open(server.address)
        server.serve_forever()
