"""SPMF's text: FIMI's item numbers, with comments, `@ITEM=1=apple` names, and utilities after a colon."""

import re

import polars as pl

from rulebase._core.messages import InputError
from rulebase.data.transactions import Transactions
from rulebase.readers.file import DataFile
from rulebase.readers.job import Job
from rulebase.readers.table import Finished

_NOT_DATA = ("#", "%", "@")
# The items may be followed by a time, as in `1 2|7`.
_PLAIN = r"[0-9 \t]+(\|[0-9]+)?"
_WITH_UTILITIES = r"[0-9 \t]+:[-0-9. ]+:[-0-9. \t:]+"
# In a sequence, -1 ends an itemset and -2 the line. An itemset may have a <time>, and an item a [utility].
_SEQUENCE = r"[-0-9 \t<>\[\]().]+[ \t]-1[ \t]+-2([ \t]+SUtility:[-0-9. ]+)?"
_NO_ITEMS = r"(SUtility)?[:|].*|<[0-9.]*>|\[[-0-9.]*\]|\([-0-9.]*\)|[ \t]-[12]\b"
_LINE = f"^({_PLAIN}|{_WITH_UTILITIES}|{_SEQUENCE})$"


def recognises(file: DataFile) -> bool:
    lines = file.first_lines
    if file.suffix == ".spmf" or any(line.startswith(("@CONVERTED_FROM", "@ITEM=", "@FILETYPE")) for line in lines):
        return True
    data = [line for line in lines if not line.startswith(_NOT_DATA)]
    # Without comments, plain FIMI is delimited text. A time of day is not a list of utilities.
    marked = len(data) < len(lines) or any(" " in line and re.search("[:|]|-2", line) for line in data)
    return bool(data) and marked and all(re.match(_LINE, line) for line in data)


def read(file: DataFile, job: Job) -> Finished:
    lines = file.lines().str.strip_chars()
    is_data = lines.str.contains("^[^#%@]")
    if (odd := (is_data & ~lines.str.contains(_LINE)).arg_true()).len():
        raise InputError(f"Line {odd[0] + 1} is not a list of item numbers: {lines[odd[0]]:.60}")
    rows = lines.filter(is_data).str.replace_all(_NO_ITEMS, " ").str.extract_all(r"\S+")
    numbered = Transactions.from_lists(rows)
    # SPMF numbers the items of each file anew, so only the names are the same from file to file.
    names = dict(re.findall(r"^@ITEM=(\d+)=(.*)", file.text, re.MULTILINE))
    labels = pl.Series([names.get(label, "").strip() or label for label in numbered.labels], dtype=pl.String)
    return Finished(Transactions.from_codes(*numbered.rows, labels), "SPMF text", "baskets")
