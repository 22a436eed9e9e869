"""Between the user's labels and the engine's codes."""

import nanoarrow
import numpy as np
import polars as pl

from rulebase.arrays import Codes, Ints, Ragged

Label = str | int


def label_order(labels: pl.Series) -> Ints:
    """The positions that sort distinct labels. Text of digits alone comes first, shortest first: 2, 10, a."""
    if labels.dtype != pl.String:
        return labels.arg_sort().to_numpy().astype(np.int64)
    label = pl.col("label")
    digits = pl.when(label.str.contains("^[0-9]+$")).then(label.str.len_bytes())
    order = labels.to_frame("label").select(pl.arg_sort_by(digits, label, nulls_last=True))
    return order.to_series().to_numpy().astype(np.int64)


def codes_in(known: pl.Series, labels: pl.Series) -> Codes:
    """The position of each label in `known`, whose values are distinct, or -1."""
    if known.is_empty() or labels.is_empty():
        return np.full(len(labels), -1, np.int32)
    codes = labels.replace_strict(known, np.arange(len(known)), default=-1, return_dtype=pl.Int32)
    return codes.to_numpy(writable=True)


def list_column(offsets: Ints, values: pl.Series) -> pl.Series:
    """A list column over `values`, without a copy. Polars itself has no public way to give it offsets."""
    if values.is_empty():
        return pl.repeat([], len(offsets) - 1, dtype=pl.List(values.dtype), eager=True)
    (child,) = nanoarrow.c_array_stream(values.rechunk())
    lists = nanoarrow.c_array_from_buffers(
        nanoarrow.large_list(child.schema), len(offsets) - 1, [None, offsets], 0, children=[child]
    )
    return pl.Series(lists)


def itemset_column(sets: Ragged, labels: pl.Series) -> pl.Series:
    """Itemsets as a list column of labels."""
    return list_column(sets.offsets, labels.gather(pl.Series(sets.values.view(np.uint32))))
