"""Running the command in the test's own process."""

import io
import json
import os
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple
from unittest import mock

import polars as pl
from support import ROOT

from rulebase.cli.app import run

EXAMPLES = ROOT / "examples"
BASKETS, MORE_BASKETS = EXAMPLES / "baskets.csv", EXAMPLES / "more_baskets.csv"
INVOICE_OPTIONS = ("--transaction", "Invoice", "--item", "Code", "--name", "Description", "--where", "Quantity > 0")


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


class Stream(io.TextIOWrapper):
    def __init__(self, terminal, encoding="utf-8"):
        super().__init__(io.BytesIO(), encoding, write_through=True)
        self.terminal = terminal

    def isatty(self):
        return self.terminal

    def text(self):
        return self.buffer.getvalue().decode(self.encoding)


def attempt(*arguments, terminal=False, encoding="utf-8"):
    """The terminal has 80 columns and no styles."""
    out, err = Stream(terminal, encoding), Stream(terminal, encoding)
    with redirect_stdout(out), redirect_stderr(err), mock.patch.dict(os.environ, COLUMNS="80", TERM="dumb"):
        status = run([str(each) for each in arguments])
    return Outcome(status, out.text(), err.text())


def command(*arguments, **settings):
    outcome = attempt(*arguments, **settings)
    assert outcome.status == 0, outcome.err
    return outcome


def refusal(*arguments, **settings):
    outcome = attempt(*arguments, **settings)
    assert outcome.status != 0
    assert not outcome.out
    assert outcome.err.count("Error: ") == 1
    return outcome.err


def info(model):
    return json.loads(command("info", model, "--json").out)


def mined(folder, *arguments, name="model.rb"):
    command("mine", *arguments, "--save", folder / name)
    return folder / name


def rows(text):
    """Each line with single spaces between its cells."""
    return [" ".join(line.split()) for line in text.splitlines()]


def written(path, text):
    path.write_text(text, encoding="utf-8")
    return path


def listed(*arguments):
    return pl.read_csv(io.StringIO(command(*arguments, "--output", "-").out))


def baskets(path=BASKETS):
    return [set(line.split(",")) for line in path.read_text().splitlines()]
