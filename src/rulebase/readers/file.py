"""A file's bytes, wherever they come from, and its name in messages."""

import codecs
import gzip
import hashlib
import io
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from functools import cached_property, lru_cache
from pathlib import Path
from typing import BinaryIO, Self

import polars as pl

from rulebase._core.messages import InputError, spelt
from rulebase.readers.addresses import Origin
from rulebase.readers.paths import STANDARD_INPUT, is_named_like_data

_HEAD_BYTES, _TAIL_BYTES = 1 << 20, 1 << 14
_ZLIB = (b"x\x01", b"x^", b"x\xda")


def name_of(path: Origin) -> str:
    return "standard input" if path == STANDARD_INPUT else str(path)


def files_in_words(paths: Sequence[Origin]) -> str:
    return "" if not paths else name_of(paths[0]) if len(paths) == 1 else f"{len(paths):,} files"


def fingerprint(path: Origin) -> str | None:
    """A hash of a data file's bytes. A database has none, since a journal may add to it."""
    if not (isinstance(path, Path) and is_named_like_data(path.name) and os.path.isfile(path)):
        return None
    with blaming(str(path)), open(path, "rb", buffering=0) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:24]


@contextmanager
def blaming(name: str | None) -> Iterator[None]:
    """Turn what goes wrong with a file, or with a table that has no name, into one message."""
    prefix = f"{name}: " if name else ""
    try:
        yield
    except InputError as error:
        error.args = (f"{prefix}{error}",)  # It keeps its class and whatever else it carries.
        raise error from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{prefix}The gzip file is damaged or cut short: {error}.") from None
    except OSError as error:
        raise InputError(f"{prefix}{error.strerror or error}.") from None
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{prefix}The {'file is damaged or' if name else 'table'} cannot be read: {cause}") from None


@lru_cache(1)
def _all_of(stream: BinaryIO) -> bytes:
    """Standard input can be read only once, but it may be sniffed first."""
    return stream.read()


class DataFile:
    """A file, or a piece of its text that follows `n_before` lines. Every piece has the `head` of the whole."""

    def __init__(self, path: Path, encoding: str | None) -> None:
        self.path, self.encoding, self.n_before, self.is_zipped = path, encoding, 0, False
        self.suffix = Path(path.name.lower().removesuffix(".gz")).suffix
        self._stored: Path | bytes = path
        if path == STANDARD_INPUT:
            self._stored = _all_of(sys.stdin.buffer)
        elif not path.is_file() or path.stat().st_size <= _HEAD_BYTES:
            self._stored = path.read_bytes()
        self.is_zipped = self.starts_with(b"\x1f\x8b")
        if path.suffix.lower() == ".gz" and not self.is_zipped and self.start(1):
            raise InputError("The name says gzip, but the file is not compressed. Take .gz off its name.")

    @contextmanager
    def _opened(self) -> Iterator[io.BufferedIOBase]:
        with io.BytesIO(self._stored) if isinstance(self._stored, bytes) else self._stored.open("rb") as stream:
            yield gzip.GzipFile(fileobj=stream) if self.is_zipped else stream

    @cached_property
    def source(self) -> Path | bytes:
        """For Polars: the path of a large plain file, of which it holds only what it needs, or else the bytes."""
        return self.start(-1) if self.is_zipped else self._stored

    def content(self) -> bytes:
        return self.source if isinstance(self.source, bytes) else self.source.read_bytes()

    def starts_with(self, *signatures: bytes) -> bool:
        return self.start(16).startswith(signatures)

    def start(self, size: int) -> bytes:
        with self._opened() as stream:
            return stream.read(size)

    def pieces(self, size: int, end_of_rows: Callable[[str], int] = lambda text: 0) -> Iterator[Self]:
        """Runs of whole lines. If `end_of_rows` finds whole rows in a text, it is cut after those."""
        decoder, text, n_before = self._decoder(), "", 0
        with self._opened() as stream:
            while block := stream.read(size):
                if end := end_of_rows(text) or text.rfind("\n") + 1:
                    yield self.with_text(text[:end], n_before)
                    text, n_before = text[end:], n_before + text.count("\n", 0, end)
                text += self._decoded(block, False, decoder, n_before + text.count("\n"))
        yield self.with_text(text + self._decoded(b"", True, decoder, n_before + text.count("\n")), n_before)

    def with_text(self, text: str, n_before: int) -> Self:
        other = copy(self)
        other.head, other.text, other.n_before = self.head, text, n_before
        other.source = other._stored = text.encode()
        other.encoding, other.is_zipped = None, False
        return other

    @cached_property
    def text(self) -> str:
        """All of the text, with plain line ends."""
        return self._decoded(self.content(), final=True)

    @cached_property
    def head(self) -> str:
        """The whole lines of the first megabyte."""
        start = self.start(_HEAD_BYTES + 1)
        if len(start) <= _HEAD_BYTES:
            return self.text
        text = self._decoded(start, final=False)
        return text[: text.rfind("\n") + 1] or text

    @cached_property
    def first_lines(self) -> list[str]:
        """Up to a thousand of the first lines that are not blank, trimmed."""
        return [line.strip() for line in self.head.lstrip().split("\n", 1000)[:1000] if line.strip()]

    def last_line(self) -> str:
        """The last line that is not blank, or its end if it is very long."""
        if isinstance(self.source, bytes) or self.encoding:
            return self.text[-_TAIL_BYTES:].rstrip().rpartition("\n")[2]
        with self.source.open("rb") as stream:
            stream.seek(-_TAIL_BYTES, os.SEEK_END)
            return stream.read().rstrip().rpartition(b"\n")[2].decode(errors="replace")

    def lines(self) -> pl.Series:
        return pl.Series([self.text.removesuffix("\n")]).str.split("\n").explode()

    def utf8(self) -> Path | bytes:
        """The text as Polars' parsers take it."""
        # Polars takes `x^` and the like for the start of a zlib stream, unless a byte-order mark comes first.
        if self.encoding is None and b"\n" in self.start(_HEAD_BYTES) and not self.starts_with(b"```", *_ZLIB):
            return self.source
        return self.text.encode("utf-8-sig")

    def _decoder(self) -> io.IncrementalNewlineDecoder:
        return io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(self.encoding or "utf-8")(), translate=True)

    def _decoded(
        self, content: bytes, final: bool, decoder: io.IncrementalNewlineDecoder | None = None, n_before: int = 0
    ) -> str:
        encoding = self.encoding or "utf-8"
        try:
            text = (decoder or self._decoder()).decode(content, final)
        except UnicodeError as error:
            line = n_before + content.count(b"\n", 0, getattr(error, "start", 0)) + 1
            raise InputError(
                f"Line {line} is not {encoding} text. Save the file as UTF-8, or name the encoding that it was written "
                f"in with {spelt('encoding')}: utf-16 for Excel's Unicode text, or the code page of its language, such "
                "as cp1250 (Central European), cp1251 (Cyrillic), cp1252 (Western), cp932 (Japanese) or gbk (Chinese). "
                "A wrong code page garbles names without an error, so check them."
            ) from None
        if text.count("\0") > 1 + len(text) // 1000:
            raise InputError(
                f"This is neither text nor a known format. If it is text, try {spelt('encoding', 'utf-16-le')}."
            )
        # Tills leave a stray NUL in their exports, and DOS programs end a file with Ctrl-Z.
        text = text.replace("\0", "").replace("\ufeff", "").removesuffix("\x1a")
        # Text pasted from Markdown keeps its fences.
        return re.sub(r"(?m)^```\w*$", "", text) if text.startswith("```") else text
