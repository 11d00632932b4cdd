"""The command line. It sets up the handling of Ctrl-C before it imports anything slow."""

import gc
import sys

import lazy_loader  # type: ignore[import-untyped]

__getattr__, _, _ = lazy_loader.attach(__name__, submod_attrs={"application": ["app"]})


def main() -> None:
    """Run the `fairreport` command, and exit with its code."""
    # Imports make most of a short run's objects, and none of them is garbage. Searching them for
    # cycles, every 700 new ones and again at exit, would take a sixth of its time.
    gc.set_threshold(50_000)
    try:
        from fairreport.cli.interrupts import exit_on_signal

        with exit_on_signal():
            from fairreport.cli.application import run

            code = run()
    except KeyboardInterrupt:
        code = 130
    gc.freeze()
    sys.exit(code)
