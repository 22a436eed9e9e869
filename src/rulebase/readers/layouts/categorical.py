"""One column per attribute. The items are `column=value`."""

import numpy as np
import polars as pl

from rulebase._core.arrays import Codes
from rulebase.data.transactions import Transactions, factorize
from rulebase.readers.layouts.bins import cut_items
from rulebase.readers.layouts.prepare import Prepared
from rulebase.readers.values import as_text


def read(prepared: Prepared) -> Transactions:
    cuts, frame = {cut.column: cut for cut in prepared.facts.cuts}, prepared.items
    columns: list[tuple[Codes, pl.Series]] = []
    for column in frame:
        if column.name in cuts:
            columns += map(factorize, cut_items(column, cuts[column.name], prepared.options.decimal))
        else:
            own_codes, values = factorize(as_text(column))
            columns.append((own_codes, f"{column.name}=" + values))
    codes, labels = np.empty((frame.height, len(columns)), np.int32), pl.Series(dtype=pl.String)
    for position, (own_codes, values) in enumerate(columns):
        codes[:, position] = own_codes + len(labels)
        labels.append(values)
    offsets = np.arange(frame.height + 1) * len(columns)
    return prepared.identified(Transactions.from_codes(offsets, codes.ravel(), labels))
