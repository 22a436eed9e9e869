"""From what scikit-learn passes around to what rulebase reads, and back."""

from typing import Any

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.utils.validation import check_array, validate_data

from rulebase.analysis.predictors.conditions import read_as
from rulebase.readers.job import Job
from rulebase.readers.memory import as_content
from rulebase.readers.options import Options
from rulebase.readers.table import Table

_DATES = (pl.Date, pl.Datetime)


def from_arrow(X: Any) -> Any:
    """An Arrow table as a Polars frame, an Arrow array as a series, and anything else as it is."""
    is_arrow = hasattr(X, "__arrow_c_stream__") or hasattr(X, "__arrow_c_array__")
    if not is_arrow or isinstance(X, pl.DataFrame | pl.Series) or hasattr(X, "iloc"):
        return X
    column = pl.Series(X)
    return column.struct.unnest() if column.dtype == pl.Struct else column


def column_names(estimator: Any) -> list[str]:
    """As they were in `fit`."""
    return list(getattr(estimator, "feature_names_in_", (f"x{number}" for number in range(estimator.n_features_in_))))


def as_sparse(estimator: Any, X: Any, reset: bool) -> Any:
    return sparse.csr_matrix(validate_data(estimator, X, reset=reset, accept_sparse="csr", ensure_all_finite=False))


def dense_table(estimator: Any, cells: Any, places: list[int]) -> pl.DataFrame:
    """These columns of a sparse matrix."""
    names = column_names(estimator)
    return pl.DataFrame(cells[:, places].toarray(), [names[place] for place in places], orient="row").fill_nan(None)


def as_table(estimator: Any, X: Any, fitted: pl.Schema | None) -> pl.DataFrame:
    """A frame or an array as a Polars frame. After `fit`, its columns get the names and types that they had there."""
    columns = columns_in(X)
    validate_data(estimator, X, reset=fitted is None, skip_check_array=True)
    table = pl.DataFrame(dict(zip(column_names(estimator), columns, strict=True)))
    if fitted is None:
        return table
    return pl.DataFrame([_as_type(column, fitted.get(column.name, column.dtype)) for column in table])


def columns_in(X: Any) -> list[pl.Series]:
    """Times are those of their own clock, which is all that every container can keep."""
    if not hasattr(X, "columns") or 0 in X.shape:
        # NumPy would turn the numbers in a list into text, if there is any text beside them.
        X = np.array(X, object) if isinstance(X, list | tuple) and np.asarray(X).dtype.kind == "U" else X
        X = check_array(X, dtype=None, ensure_all_finite="allow-nan", input_name="X")
    table = as_content(X, Job(Options(layout="categorical"), None))
    assert isinstance(table, Table)
    frame = table.load(table.names)
    return frame.with_columns(pl.selectors.datetime().dt.replace_time_zone(None)).fill_nan(None).get_columns()


def _as_type(column: pl.Series, fitted: pl.DataType) -> pl.Series:
    """Containers change types: an array has 1.0 or "True" where a frame has true, and midnight where it has a date."""
    if column.dtype == pl.String and _is_number(fitted):
        column = read_as(column, pl.Float64())
    elif column.dtype == pl.String and fitted in (*_DATES, pl.Duration):
        column = read_as(column, pl.Datetime("us") if fitted in _DATES else pl.Duration("us"))
    if column.dtype in _DATES and fitted in _DATES:
        return column.cast(fitted)
    if column.dtype != fitted and _is_number(column.dtype) and _is_number(fitted):
        # A cast to whole numbers would cut fractions off.
        return column.cast(fitted if fitted in (pl.Boolean, pl.Float32) else pl.Float64)
    return column


def _is_number(kind: pl.DataType) -> bool:
    return kind == pl.Boolean or kind.is_numeric()


def as_matrix(pairs: pl.DataFrame, n_rows: int, n_rules: int) -> Any:
    """The result of `rulebase.matches`, with a row for each row and a column for each rule."""
    places = pairs["row"].to_numpy(), pairs["rule"].to_numpy()
    return sparse.csr_matrix((np.ones(pairs.height), places), shape=(n_rows, n_rules))
