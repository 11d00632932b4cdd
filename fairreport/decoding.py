"""The bytes of a data file or a policy file to UTF-8, with \\n for every line end."""

import codecs
import re
from collections.abc import Iterable, Iterator
from itertools import chain

# With more code pages to choose from, chardet reads the España of a short table as Cyrillic.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "cp1252"),
    *("utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
)
# Nearly any bytes are valid Windows-1252, so chardet also gives it for other scripts and for mixed
# files. Western text has neither a run of accented letters nor the pairs that UTF-8 has for them.
_NOT_WESTERN = re.compile(rb"[\x80-\xff]{4}|[\xc2\xc3][\x80-\xbf]")
_BYTES_AHEAD = 2**16


class NotTextError(UnicodeError):
    """The content is binary."""


class UndecodableError(UnicodeError):
    """A line is not valid in the file's encoding."""

    def __init__(self, encoding: str, line: int) -> None:
        super().__init__(f"line {line} is not valid {encoding}")
        self.encoding, self.line = encoding, line


def to_utf8(content: bytes) -> tuple[bytes, str]:
    """Return the text as UTF-8, and its original encoding. Raise UnicodeError if none fits."""
    text = Utf8Stream([content])
    return b"".join(text), text.encoding


class Utf8Stream:
    """A file's pieces as UTF-8, to iterate once. The first must have at least four bytes."""

    def __init__(self, pieces: Iterable[bytes], encoding: str | None = None) -> None:
        self._pieces, self._is_stated, self._line = iter(pieces), encoding is not None, 1
        self.encoding = encoding or "utf-8"
        """Final once all of the text is read."""

    def __iter__(self) -> Iterator[bytes]:
        return _normalize_line_ends(
            self._recode(self._pieces) if self._is_stated else self._detect_and_recode()
        )

    def _detect_and_recode(self) -> Iterator[bytes]:
        """Pass ASCII through, and detect the encoding from the first piece that is not ASCII."""
        for piece in self._pieces:
            if piece.isascii() and b"\0" not in piece:
                self._line += piece.count(b"\n")
                yield piece
                continue
            ahead = b""
            while len(ahead) < _BYTES_AHEAD and (more := next(self._pieces, b"")):
                ahead += more
            self.encoding = _detect_encoding(piece + ahead[:_BYTES_AHEAD])
            yield from self._recode(chain([piece, ahead], self._pieces))

    def _recode(self, pieces: Iterable[bytes]) -> Iterator[bytes]:
        """Yield the pieces as UTF-8, counting lines so that an error can name one."""
        name, decoder, last = codecs.lookup(self.encoding).name, None, b""
        try:
            for piece in pieces:
                self._line += piece.count(b"\n")
                decoder = decoder or _decoder(name, piece)
                if name in ("utf-8", "cp1252") and not decoder.getstate()[0] and piece.isascii():
                    yield piece
                    last = b""
                    continue
                if name == "cp1252" and not self._is_stated:
                    _check_western(last + piece)
                    last = (last + piece[-3:])[-3:]
                yield decoder.decode(piece).encode(errors="replace")
            if decoder:
                yield decoder.decode(b"", final=True).encode(errors="replace")
        except UnicodeDecodeError as error:
            line = self._line - error.object.count(b"\n", error.start)
            raise UndecodableError(self.encoding, line) from None
        except UnicodeError:
            raise UndecodableError(self.encoding, 1) from None


def _detect_encoding(sample: bytes) -> str:
    import chardet  # imported late, since ASCII does not need it

    name = chardet.detect(
        sample.replace(b"\x1a", b" "),  # The end mark of DOS would make a short file binary.
        max_bytes=len(sample),
        include_encodings=_ENCODINGS,
        no_match_encoding="utf-8",
        compat_names=False,
    )["encoding"]
    if name is None:
        raise NotTextError("it is not text")
    if name == "cp1252" and _NOT_WESTERN.search(sample):
        return "utf-8"  # so that the error names the first line that is not UTF-8
    return name.removesuffix("-sig")


def _check_western(content: bytes) -> None:
    """Refuse bytes that are valid Windows-1252 but are unlikely to be Western text."""
    if match := _NOT_WESTERN.search(content):
        raise UnicodeDecodeError("cp1252", content, *match.span(), "not Western text")


def _decoder(name: str, start: bytes) -> codecs.IncrementalDecoder:
    """Return a decoder, little-endian for UTF-16 or UTF-32 that has no byte-order mark."""
    marks = codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE
    if name in ("utf-16", "utf-32") and not start.startswith(marks):
        name += "-le"
    return codecs.getincrementaldecoder(name)()


def _normalize_line_ends(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Turn each line end into a line feed, and drop a byte-order mark and DOS's end mark."""
    pending, mark = b"", codecs.BOM_UTF8
    for piece in filter(None, pieces):
        text, mark = pending + piece.removeprefix(mark), b""
        # What these last bytes mean depends on what follows them.
        last = text[-4:]
        pending = last[len(last.removesuffix(b"\x1a").rstrip(b"\r")) :]
        yield _to_line_feeds(text[: len(text) - len(pending)])
    yield _to_line_feeds(pending.removesuffix(b"\x1a"))


def _to_line_feeds(text: bytes) -> bytes:
    if b"\r" not in text:
        return text
    # Python's csv module writes \r\r\n on Windows when a file is opened without newline="".
    return text.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
