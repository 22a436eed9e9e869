"""Tables and matrices that are in memory already. Their libraries are imported only by their owners."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from rulebase._core.messages import InputError
from rulebase.data.items import itemset_column
from rulebase.data.transactions import Transactions
from rulebase.readers.iterables import read_iterable
from rulebase.readers.job import Job
from rulebase.readers.options import fold, is_null
from rulebase.readers.table import SAMPLE_ROWS, Finished, Table
from rulebase.readers.times import PART_OF_AN_HOUR, allow_zones_of
from rulebase.readers.values import is_list

_INDEX = "\0index"


def as_content(data: Any, job: Job) -> Table | Finished | Transactions | None:
    """A list column is transactions as it stands. None leaves `data` to be iterated."""
    if isinstance(data, list | tuple):
        return _from_numpy(np.array(data), job) if _are_flag_rows(data, job) else None
    libraries = {base.__module__.partition(".")[0] for base in type(data).__mro__}
    if isinstance(data, pl.DataFrame | pl.LazyFrame):
        return Table.of("a Polars frame", data, in_memory=True)
    if "pandas" in libraries:
        if not hasattr(data, "iloc"):
            return None
        return _from_pandas(data, job) if data.ndim == 2 else read_iterable(data).with_columns(id=_ids(data.index))
    if "scipy" in libraries and hasattr(data, "tocsr"):
        return _from_sparse(data, _column_names(data, job))
    if isinstance(data, np.ndarray):
        return _from_numpy(data, job)
    if hasattr(data, "__arrow_c_stream__") or hasattr(data, "__arrow_c_array__"):
        allow_zones_of(getattr(data, "schema", None))
        column = pl.Series(data)
        if column.dtype == pl.Struct:
            return Table.of("an Arrow table", column.struct.unnest(), in_memory=True)
        if is_list(column):
            return Transactions.from_lists(column.arr.to_list() if column.dtype == pl.Array else column)
    return None


def is_table(data: Any) -> bool:
    """Whether this is a frame or a matrix of any library, and so no single transaction."""
    return isinstance(data, pl.DataFrame | pl.LazyFrame) or len(getattr(data, "shape", ())) == 2


def _are_flag_rows(rows: list[Any] | tuple[Any, ...], job: Job) -> bool:
    """Whether this is a one-hot table's `values.tolist()`. Baskets of the items 0 and 1 would hold neither twice."""
    if not rows or job.options.layout == "baskets" or not isinstance(rows[0], list | tuple) or len(rows[0]) < 2:
        return False
    try:
        if not all(len(row) == len(rows[0]) and {0, 1}.issuperset(row) for row in rows):
            return False
    except TypeError:
        return False
    if job.layout in ("one-hot", "context") and len(rows[0]) > 2:
        return True
    return isinstance(rows[0][0], bool) or (len(rows) > 1 and any(len(set(row)) < len(row) for row in rows))


def _ids(index: Any) -> pl.Series | None:
    """The ids in a pandas index of text, or of numbers that has a name. Any other only counts the rows."""
    is_text, is_named = index.inferred_type == "string", index.inferred_type == "integer" and index.name is not None
    if not (is_text or is_named) or not index.is_unique or index.hasnans:
        return None
    return pl.Series(index.tolist(), dtype=pl.String if is_text else pl.Int64)


def _column_names(matrix: Any, job: Job) -> pl.Series:
    """A matrix has no names but its positions, unless `columns` gives one for each."""
    if matrix.ndim != 2:
        raise InputError(f"A matrix of transactions has 2 dimensions, not {matrix.ndim}.")
    for names in (job.options.columns, job.earlier_columns):
        if len(names) == matrix.shape[1] and not all(name.isdecimal() for name in names):
            return pl.Series(names)
    return pl.Series(np.arange(matrix.shape[1]))


def _from_sparse(matrix: Any, labels: pl.Series) -> Finished:
    rows = matrix.tocsr(copy=True)
    rows.sum_duplicates()
    if (rows.data < 0).any():
        raise InputError("A sparse matrix of transactions cannot hold negative numbers.")
    rows.data = rows.data > 0
    rows.eliminate_zeros()
    return Finished(Transactions.from_codes(rows.indptr, rows.indices, labels), "a sparse matrix", "one-hot")


def _from_numpy(array: Any, job: Job) -> Table | None:
    if array.dtype.names:
        return Table.of("an array", pl.DataFrame([_column(name, array[name]) for name in array.dtype.names]), True)
    if array.ndim == 1 or (array.ndim == 2 and not array.shape[1]):
        return None
    labels, array = _column_names(array, job), np.asarray(array)
    frame = pl.DataFrame([_column(str(label), array[:, at]) for at, label in enumerate(labels)])
    return replace(Table.of("an array", frame, in_memory=True), integer_names=labels.dtype.is_integer())


def _column(name: str, values: Any) -> pl.Series:
    return _from_objects(name, values.tolist()) if values.dtype == object else pl.Series(name, values)


def _from_objects(name: str, cells: list[Any]) -> pl.Series:
    """A column of Python objects. A mix of numbers and text, as from Excel, becomes text."""
    cells = [None if is_null(cell) else cell for cell in cells]
    if any(isinstance(cell, list | tuple | set | frozenset | np.ndarray) for cell in cells):
        baskets = read_iterable(() if cell is None else cell for cell in cells)
        return itemset_column(baskets.rows, baskets.labels).alias(name)
    if any(isinstance(cell, str) for cell in cells):
        cells = [None if cell is None else str(cell) for cell in cells]
    return pl.Series(name, cells, strict=False)


def _from_pandas(frame: Any, job: Job) -> Table | Finished:
    import pandas as pd

    named = set(map(fold, job.named))
    if levels := [
        name for name in frame.index.names if name is not None and fold(str(name)) in named and name not in frame
    ]:
        frame = frame.reset_index(levels)
    names, integer_names = list(map(str, frame.columns)), pd.api.types.is_integer_dtype(frame.columns)
    if len(set(names)) < len(names):
        raise InputError("Two columns of the frame have the same name. Rename one.")
    ids = _ids(frame.index)
    sparse = [isinstance(dtype, pd.SparseDtype) and dtype.fill_value == 0 for dtype in frame.dtypes]
    if names and all(sparse) and job.layout in (None, "one-hot", "context"):
        matrix = _from_sparse(frame.sparse.to_coo(), pl.Series(names).cast(pl.Int64 if integer_names else pl.String))
        return matrix._replace(transactions=matrix.transactions.with_columns(id=ids))
    position = {name: at for at, name in enumerate(names)}

    def convert(part: Any, wanted: list[str]) -> pl.DataFrame:
        columns = [_from_pandas_column(name, part.iloc[:, position[name]]) for name in wanted if name != _INDEX]
        return pl.DataFrame([*columns, ids.alias(_INDEX)] if ids is not None and _INDEX in wanted else columns)

    return Table(
        "a pandas frame",
        names,
        lambda wanted: convert(frame, wanted),
        lambda: convert(frame.head(SAMPLE_ROWS), names),
        in_memory=True,
        integer_names=integer_names,
        index=None if ids is None else _INDEX,
    )


def _from_pandas_column(name: str, column: Any) -> pl.Series:
    import pandas as pd

    if isinstance(column.dtype, pd.SparseDtype):
        column = column.sparse.to_dense()
    if isinstance(column.dtype, pd.CategoricalDtype):
        # The categories may be of any type, such as the intervals of pd.cut.
        categories = _from_pandas_column(name, column.cat.categories.to_series())
        return categories.extend_constant(None, 1).gather(column.cat.codes.to_numpy().astype(np.int64))
    if isinstance(column.dtype, pd.IntervalDtype | pd.PeriodDtype) or re.search(PART_OF_AN_HOUR, str(column.dtype)):
        column = column.astype("string")
    if column.dtype == object and pd.api.types.infer_dtype(column) != "string":
        return _from_objects(name, column.tolist())
    return pl.Series(name, column)
