"""Burmeister's formal contexts: `B`, a title, two counts, the names, and a row of `X` and `.` per object."""

import re

import numpy as np

from rulebase._core.arrays import Ragged, offsets_of
from rulebase._core.messages import InputError
from rulebase.readers.exports import BURMEISTER
from rulebase.readers.file import DataFile
from rulebase.readers.job import Job
from rulebase.readers.reshape import from_context
from rulebase.readers.table import Finished

# Some programs leave out the title's line.
_HEADER = re.compile(r"\s*B[ \t]*\n(?:.*\n)?\s*?(\d{1,9})[ \t]*\n\s*?(\d{1,9})[ \t]*(?:\n|$)", re.IGNORECASE)


def recognises(file: DataFile) -> bool:
    return _HEADER.match(file.head) is not None


def read(file: DataFile, job: Job) -> Finished:
    header = _HEADER.match(file.text)
    if header is None:
        raise InputError("A formal context starts with B, a title, and the numbers of objects and attributes.")
    n_objects, n_attributes = int(header[1]), int(header[2])
    lines = [line.strip() for line in file.text[header.end() :].split("\n") if line.strip()]
    n_names = n_objects + n_attributes
    expected = n_names + (n_objects if n_attributes else 0)
    if len(lines) != expected:
        raise InputError(
            f"{n_objects} objects and {n_attributes} attributes need {expected} lines of names and crosses, "
            f"but there are {len(lines)}."
        )
    objects, rows = lines[:n_objects], lines[n_names:]
    for name, row in zip(objects, rows, strict=False):
        if len(row) != n_attributes or row.strip("Xx."):
            raise InputError(f"The row of {name!r} must be {n_attributes} of X and '.', not {row!r:.80}.")
    crosses = np.frombuffer("".join(rows).encode(), np.uint8).reshape(n_objects, n_attributes) != ord(".")
    held = Ragged(offsets_of(crosses.sum(axis=1)), crosses.nonzero()[1].astype(np.int32))
    return from_context(BURMEISTER, objects, lines[n_objects:n_names], held)
