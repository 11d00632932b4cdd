"""The command line. It sets up the handling of Ctrl-C before it imports anything slow."""

import gc
import sys
import threading

import lazy_loader  # type: ignore[import-untyped]

__getattr__, _, _ = lazy_loader.attach(__name__, submod_attrs={"application": ["app"]})


def _defer_garbage_collection() -> None:
    """Collect no cycles in the first seconds, whose objects come from imports and all stay."""
    gc.disable()
    resume = threading.Timer(3, gc.enable)
    resume.daemon = True
    resume.start()


def main() -> None:
    """Run the `fairreport` command, and exit with its code."""
    try:
        from fairreport.cli.interrupts import exit_on_signal

        with exit_on_signal():
            _defer_garbage_collection()
            from fairreport.cli.application import run

            code = run()
    except KeyboardInterrupt:
        code = 130
    gc.freeze()  # Exiting would search every object for cycles, several times.
    sys.exit(code)
