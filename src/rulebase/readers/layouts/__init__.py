"""Layouts: the ways in which a table holds transactions. Each module has `read(prepared, recipe)`."""

from collections.abc import Callable
from typing import NamedTuple

from rulebase.data.transactions import Transactions
from rulebase.readers.layouts import baskets, categorical, lines, one_hot
from rulebase.readers.prepare import Prepared
from rulebase.readers.recipe import Recipe


class Layout(NamedTuple):
    description: str
    read: Callable[[Prepared, Recipe], tuple[Transactions, Recipe]]


LAYOUTS = {
    "baskets": Layout("one basket a line", baskets.read),
    "lines": Layout("one line per item", lines.read),
    "one-hot": Layout("a one-hot table", one_hot.read),
    "categorical": Layout("a categorical table", categorical.read),
    "context": Layout("a formal context", one_hot.read),
}
