"""The known formats, and which of them a file has."""

import re
from collections.abc import Callable
from typing import NamedTuple

from rulebase._core.errors import InputError, unknown
from rulebase._core.spelling import spelt
from rulebase.readers.exports import refuse_results
from rulebase.readers.file import File
from rulebase.readers.formats import arff, burmeister, conexp, delimited, excel, json, parquet, spmf
from rulebase.readers.grid import Grid
from rulebase.readers.job import Job
from rulebase.readers.table import Finished, Table

# A file stands for delimited text, whose separator is yet to be found.
Content = File | Grid | Table | Finished


class Format(NamedTuple):
    """`suffixes` promise the format: a file that has one and other content is refused."""

    name: str
    recognises: Callable[[File], bool]
    read: Callable[[File, Job], Content]
    suffixes: tuple[str, ...] = ()
    is_text: bool = True


# The first that recognises a file reads it.
FORMATS = (
    Format("parquet", parquet.recognises, parquet.read, (".parquet", ".pq"), is_text=False),
    Format("excel", excel.recognises, excel.read, (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), is_text=False),
    Format("conexp", conexp.recognises, conexp.read, (".cex", ".cxt", ".ctx")),
    Format("cxt", burmeister.recognises, burmeister.read, (".cxt", ".ctx")),
    Format("arff", arff.recognises, arff.read, (".arff",)),
    Format("json", json.recognises, json.read, (".jsonl", ".ndjson", ".json")),
    Format("spmf", spmf.recognises, spmf.read),
    Format("csv", delimited.recognises, delimited.read),
)
_ALIASES = {
    "tsv": "csv",
    "text": "csv",
    "fimi": "spmf",
    "xlsx": "excel",
    "jsonl": "json",
    "ndjson": "json",
    "ctx": "cxt",
}


def content_of(file: File, job: Job) -> Content:
    chosen = _chosen(file, job)
    if chosen.is_text and not file.first_lines:
        raise InputError("The file is empty.")
    content = chosen.read(file, job)
    refuse_results(headings_of(content))
    return content


def headings_of(content: Content) -> list[str]:
    """The first row, which in a table that a program wrote names the columns."""
    if isinstance(content, File):
        return re.split("[,;\t]", content.first_lines[0].replace('"', ""))
    if isinstance(content, Grid):
        return content.sample[0]
    return content.names if isinstance(content, Table) else []


def _chosen(file: File, job: Job) -> Format:
    if job.options.format is not None:
        asked = _named(job.options.format)
        if job.facts is None:
            return asked
        # A later file may well be of another format than the one that was given for the first.
        found = _recognised(file)
        return asked if found.is_text and asked.is_text and asked.recognises(file) else found
    found = _recognised(file)
    promised = any(file.suffix in each.suffixes for each in FORMATS) or (
        file.suffix in (".csv", ".tsv") and not found.is_text
    )
    if promised and file.suffix not in found.suffixes and (not found.is_text or file.first_lines):
        seen = "plain text" if found.name == "csv" else found.name
        raise InputError(
            f"The name says {file.suffix}, but the content is {seen}. If that is right, rename it or pass "
            f"{spelt('format', found.name)}."
        )
    return found


def _recognised(file: File) -> Format:
    try:
        for each in FORMATS:
            if each.recognises(file):
                return each
    except InputError:
        if any(file.suffix in each.suffixes and not each.is_text for each in FORMATS):
            raise InputError(f"The name says {file.suffix}, but the content is damaged or something else.") from None
        raise
    raise InputError("This is a web page, a document or a diagram, not data. Export the data, for example as CSV.")


def _named(name: str) -> Format:
    known = {each.name: each for each in FORMATS}
    wanted = _ALIASES.get(name.lower(), name.lower())
    if wanted not in known:
        raise unknown("format", name, known)
    return known[wanted]
