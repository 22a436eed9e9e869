"""Which of the known formats a file has, and its content: whole or in pieces."""

import re
from collections.abc import Iterator
from importlib import import_module
from types import ModuleType
from typing import Any, NamedTuple

from rulebase._core.messages import InputError, spelt, unknown
from rulebase.data.transactions import Transactions
from rulebase.readers.addresses import Origin, Server
from rulebase.readers.exports import refuse_results
from rulebase.readers.file import DataFile, blaming, name_of
from rulebase.readers.grid import Grid
from rulebase.readers.job import Job
from rulebase.readers.known_formats import FORMAT_NAMES, FORMATS, Format
from rulebase.readers.memory import as_content
from rulebase.readers.table import Finished, Table

# A file stands for delimited text, whose separator is yet to be found.
Content = DataFile | Grid | Table | Finished


class Piece(NamedTuple):
    """Some of the rows of a file or a database. `number` is how many pieces came before it."""

    origin: Origin
    number: int
    content: Content


def content_of(source: Any, job: Job) -> Content | Transactions | None:
    """What a file or an object holds. None leaves it to be iterated."""
    if isinstance(source, Origin):
        code, file = _opened(source, job)
        source = Piece(source, 0, code.read(file, job))
    if not isinstance(source, Piece):
        return as_content(source, job)
    refuse_results(_headings_of(source.content))
    return source.content


def pieces_in(origin: Origin, job: Job, size: int) -> Iterator[Piece]:
    """At least one. Each takes about so many bytes, if the format can be cut."""
    with blaming(name_of(origin)):
        code, file = _opened(origin, job)
        contents = code.pieces(file, job, size) if hasattr(code, "pieces") else [code.read(file, job)]
        for number, content in enumerate(contents):
            yield Piece(origin, number, content)


def _opened(origin: Origin, job: Job) -> tuple[ModuleType, DataFile | Server]:
    if isinstance(origin, Server):
        return _code_of(_named("database")), origin
    file = DataFile(origin, job.options.encoding)
    chosen = _chosen(file, job)
    if chosen.is_text and not file.first_lines:
        raise InputError("The file is empty.")
    if job.options.query and job.facts is None and chosen.module != "database":
        raise InputError(f"{spelt('query')} needs a database. To choose among a file's rows, use {spelt('where')}.")
    return _code_of(chosen), file


def _headings_of(content: Content) -> list[str]:
    """The first row, which in a table that a program wrote names the columns."""
    if isinstance(content, DataFile):
        return re.split("[,;\t]", content.first_lines[0].replace('"', ""))
    if isinstance(content, Grid):
        return content.sample[0]
    return content.names if isinstance(content, Table) else []


def _chosen(file: DataFile, job: Job) -> Format:
    if job.options.format is not None:
        asked = _named(job.options.format)
        if job.facts is None:
            return asked
        # A later file may well be of another format than the one that was given for the first.
        found = _recognised(file)
        return asked if found.is_text and asked.is_text and _code_of(asked).recognises(file) else found
    found = _recognised(file)
    promised = any(file.suffix in each.suffixes for each in FORMATS) or (
        file.suffix in (".csv", ".tsv") and not found.is_text
    )
    if promised and file.suffix not in found.suffixes and (not found.is_text or file.first_lines):
        seen = "plain text" if found.module == "delimited" else found.names[0]
        raise InputError(
            f"The name says {file.suffix}, but the content is {seen}. If that is right, rename it or pass "
            f"{spelt('format', found.names[0])}."
        )
    return found


def _recognised(file: DataFile) -> Format:
    try:
        for each in FORMATS:
            if _code_of(each).recognises(file):
                return each
    except InputError:
        if any(file.suffix in each.suffixes and not each.is_text for each in FORMATS):
            raise InputError(f"The name says {file.suffix}, but the content is damaged or something else.") from None
        raise
    raise InputError("This is a web page, a document or a diagram, not data. Export the data, for example as CSV.")


def _named(name: str) -> Format:
    for each in FORMATS:
        if name.lower() in each.names:
            return each
    raise unknown("format", name, FORMAT_NAMES)


def _code_of(known: Format) -> ModuleType:
    return import_module(f"rulebase.readers.formats.{known.module}")
