"""Reading data as a typed table or as baskets, whichever the question is about."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import polars as pl

from rulebase._core.errors import InputError
from rulebase.data.items import Label, Vocabulary, commonest
from rulebase.data.transactions import Transactions
from rulebase.readers import Plan, read, read_table


def vocabulary_of(batch: Transactions) -> Vocabulary:
    return Vocabulary(batch.labels, commonest(batch.name_counts))


def table_or_baskets(
    data: Any, plan: Plan, named: Sequence[Label], find_columns: Callable[[list[str]], object]
) -> pl.DataFrame | Transactions:
    """A table comes with all its columns and rows, and unbinned. `named` are the items or conditions asked about.

    A table can look like baskets. It is a table after all if none of those is an item, and `find_columns` does not
    refuse its columns.
    """
    plain = plan.without("columns", "weight", "bins", "scale")
    if plan.layout != "one-hot" and (table := read_table(data, plain)) is not None:
        return table

    def table_after_all() -> pl.DataFrame | None:
        with suppress(InputError):
            if not plan.layout and (table := read_table(data, plain.updated(layout="categorical"))) is not None:
                find_columns(table.columns)
                return table
        return None

    try:
        batch = read(data, plan).transactions
    except InputError:
        if (table := table_after_all()) is None:
            raise
        return table
    vocabulary = vocabulary_of(batch)
    if not named or any(vocabulary.find(each) >= 0 for each in named) or (table := table_after_all()) is None:
        return batch
    return table
