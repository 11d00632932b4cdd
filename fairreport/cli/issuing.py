"""The flags and steps that the commands which issue a certificate share."""

import glob
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from fairreport.cli.options import text_option, used_flags
from fairreport.decoding import to_utf8
from fairreport.errors import InputError, quoted
from fairreport.output.inputs import Input, input_sources, read_if_piped
from fairreport.settings.particulars import Particulars
from fairreport.settings.setup import read_policy_file

Overwrite = Annotated[
    bool,
    typer.Option(
        "--overwrite",
        help="Replace a file that fairreport did not write, or that is changed, signed or "
        "read-only. An input is never replaced.",
    ),
]

Sign = Annotated[
    Path | None, text_option("Sign each PDF with this .p12 file or pkcs11: URI.", "KEY")
]
Timestamp = Annotated[str | None, text_option("With --sign, an RFC 3161 timestamp server.", "URL")]
Gate = Annotated[
    bool, typer.Option("--gate", help="Exit 3 if outside, and 4 if not shown to be within.")
]
Previous = Annotated[
    Path | None, text_option("The last certificate, to say what has changed since.", "FILE")
]
_GATE_CODES = {"within": 0, "outside": 3, "inconclusive": 4, "not_assessed": 4}


def data_inputs(data: Any) -> list[Input]:
    """Return the files, folder or glob of a data argument, or its stream once `drained`."""
    from fairreport.tables.read.folders import find_parts

    if not isinstance(data, str):
        return list(input_sources(data))
    parts = None if "://" in data else find_parts(Path(os.path.expanduser(data)))  # noqa: PTH111
    return [Path(data), *input_sources(data), *(part.path for part in parts or ())]


def expand_glob(argument: str) -> list[str]:
    """Expand a pattern, as Windows' shells do not. An existing file is never a pattern."""
    path = os.path.expanduser(argument)  # noqa: PTH111 (never raises)
    matches = [] if os.path.lexists(path) else sorted(glob.glob(path, recursive=True))  # noqa: PTH207
    return matches or [argument]


@dataclass(frozen=True)
class IssueOptions:
    """The flags that say where a certificate goes, how it is signed and whether it gates."""

    targets: Sequence[Path]
    overwrite: bool
    sign: Path | None
    timestamp: str | None
    gate: bool
    previous: Path | None
    summaries: Sequence[Path] = ()
    inputs: Sequence[Input] = ()
    """What the command reads besides its data and the files that its flags name."""

    def issue(
        self,
        run: Callable[[Any, dict[str, Any]], Any],
        file: str,
        policy: Path | None,
        settings: dict[str, Any],
        certify: Callable[..., Any] | None = None,
        gate_code: Callable[[Any], int] | None = None,
    ) -> None:
        """Check the files, run the audit, and write and summarize its certificate.

        `run` takes the data and the flags that were used, and returns what `certify` takes.
        That is `fairreport.certify` unless another is given. `gate_code` gives the exit code of
        --gate from that result, where the verdict does not.
        """
        from fairreport import api, progress
        from fairreport.cli.outputs import (
            print_written,
            show_summary,
            warn_before_publishing,
            write_certificate,
        )
        from fairreport.output.writing import check_targets

        stated = {name: settings.pop(name) for name in Particulars.model_fields}
        notes_file = _notes_file(stated["notes"])
        written = [*self.targets, *self.summaries]
        files = policy, stated["logo"], stated["model"], self.sign, notes_file, self.previous
        inputs = [*self.inputs, *(Path(file) for file in files if file)]
        self._check_files([*inputs, *data_inputs(file)] if written else [])
        if notes_file:
            stated["notes"] = _read_notes(notes_file)
        if policy and policy.expanduser().is_file():  # A pipe can be read only once.
            lasting = read_policy_file(policy.expanduser()).certificate
            stated |= {name: value for name, value in lasting if stated[name] is None}
        Particulars(**stated)  # A wrong one is refused before the data are read.
        stated["previous"] = self.previous and api.load(self.previous)
        with progress.display("Reading"):
            data = read_if_piped(file)
            if data is not file:  # Only now is it known what a pipe held.
                check_targets(written, input_sources(data), overwrite=self.overwrite)
            result = run(data, used_flags(settings))
        certificate = (certify or api.certify)(result, **stated)
        write_certificate(
            certificate, self.targets, self.sign, self.overwrite, self.summaries, self.timestamp
        )
        show_summary(certificate)
        if self.summaries:
            warn_before_publishing(certificate)
        if written:
            print_written(written)
        else:
            print("\nNo file was written. For a certificate, add -o certificate.pdf")
        if self.gate:
            raise typer.Exit(
                gate_code(result) if gate_code else _GATE_CODES[certificate.verdict.value]
            )

    def _check_files(self, inputs: list[Input]) -> None:
        """Refuse outputs that cannot be written or signed, before any slow work."""
        from fairreport.cli.outputs import is_pdf
        from fairreport.output.writing import check_targets
        from fairreport.regulations.ll144.public_summary import SUMMARY_FORMATS
        from fairreport.results import FORMATS

        check_targets(self.targets, inputs, FORMATS, overwrite=self.overwrite)
        check_targets(self.summaries, inputs, SUMMARY_FORMATS, overwrite=self.overwrite)
        for path in self.summaries:
            if path.expanduser().resolve() in (
                target.expanduser().resolve() for target in self.targets
            ):
                raise InputError(
                    f"{quoted(path)} is given as both -o and --summary. Use two names."
                )
        if self.sign and not any(map(is_pdf, self.targets)):
            raise InputError("--sign needs a PDF to sign. Add -o certificate.pdf.")
        if self.timestamp and not self.sign:
            raise InputError("--timestamp dates a signature. Add --sign KEY.")


def _notes_file(notes: str | None) -> Path | None:
    """Return the path that --notes names, or None if it holds the text itself."""
    is_path = notes and "\n" not in notes and notes.lower().endswith((".md", ".markdown", ".txt"))
    return Path(notes or "").expanduser() if is_path else None


def _read_notes(path: Path) -> str:
    try:
        return to_utf8(path.read_bytes())[0].decode()
    except (OSError, UnicodeError) as error:
        reason = getattr(error, "strerror", "it is not UTF-8 text")
        raise InputError(f"The notes file {quoted(path)} cannot be read: {reason}.") from None
