"""Layouts: the ways in which a table holds transactions. They follow what sniffing has settled, and guess nothing."""

from collections.abc import Callable
from typing import NamedTuple

from rulebase.data.transactions import Transactions
from rulebase.readers.layouts import baskets, tables
from rulebase.readers.layouts.prepare import Prepared


class Layout(NamedTuple):
    description: str
    read: Callable[[Prepared], Transactions]


LAYOUTS = {
    "baskets": Layout("one basket a line", baskets.read_baskets),
    "lines": Layout("one line per item", baskets.read_lines),
    "one-hot": Layout("a one-hot table", tables.read_one_hot),
    "categorical": Layout("a categorical table", tables.read_categorical),
    "context": Layout("a formal context", tables.read_one_hot),
}
