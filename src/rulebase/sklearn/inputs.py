"""From what scikit-learn passes around to what rulebase reads, and back."""

from datetime import date, datetime, time, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.utils.validation import check_array, validate_data

from rulebase.analysis.predictors.conditions import read_as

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
    names, columns = column_names(estimator), cells[:, places].toarray(order="F").T
    return pl.DataFrame({names[place]: _as_column(column) for place, column in zip(places, columns, strict=True)})


def as_table(estimator: Any, X: Any, fitted: pl.Schema | None) -> pl.DataFrame:
    """A frame or an array as a Polars frame. After `fit`, its columns get the names and types that they had there."""
    columns = columns_in(X)
    validate_data(estimator, X, reset=fitted is None, skip_check_array=True)
    table = pl.DataFrame(dict(zip(column_names(estimator), columns, strict=True)))
    if fitted is None:
        return table
    return pl.DataFrame([_as_type(column, fitted.get(column.name, column.dtype)) for column in table])


def columns_in(X: Any) -> list[pl.Series]:
    if hasattr(X, "columns") and 0 not in X.shape:
        return [_as_column(X[name]) for name in X.columns]
    # NumPy would turn the numbers in a list into text, if there is any text beside them.
    X = np.array(X, object) if isinstance(X, list | tuple) and np.asarray(X).dtype.kind == "U" else X
    return list(map(_as_column, check_array(X, dtype=None, ensure_all_finite="allow-nan", input_name="X").T))


def _as_column(column: Any) -> pl.Series:
    """Times are those of their own clock, which is all that every container can keep."""
    if isinstance(column, pl.Series):
        return column.dt.replace_time_zone(None) if column.dtype == pl.Datetime else column
    if hasattr(column, "iloc"):
        if column.dtype.kind == "M" and getattr(column.dtype, "tz", None):
            column = column.dt.tz_localize(None)
        if not isinstance(column.dtype, np.dtype) or column.dtype.kind == "O":
            is_number = column.dtype.kind in "iuf"
            column = column.to_numpy(float, na_value=np.nan) if is_number else column.to_numpy(object, na_value=None)
    cells = np.asarray(column)
    if cells.dtype.kind in "biuf":
        return pl.Series(cells, nan_to_null=True)
    if cells.dtype.kind in "Mm":
        return pl.Series(cells.astype(f"{cells.dtype.type.__name__}[us]"))
    return _from_objects(cells.tolist())


def _from_objects(cells: list[Any]) -> pl.Series:
    """Cells of several types become text."""
    # pandas' NA cannot be compared, even with itself.
    values = [None if cell is None or type(cell).__name__ == "NAType" or cell != cell else cell for cell in cells]
    kinds = set(map(type, values)) - {type(None)}
    if any(all(issubclass(kind, family) for kind in kinds) for family in (bool, date, time, timedelta)):
        return pl.Series(
            [each.replace(tzinfo=None) if isinstance(each, datetime) else each for each in values], strict=False
        )
    convert = float if all(issubclass(kind, Real | Decimal | np.bool_) for kind in kinds) else _as_text
    return pl.Series([None if value is None else convert(value) for value in values])


def _as_text(cell: Any) -> str:
    """A duration is written so that `read_as` can read it back."""
    return f"{cell.total_seconds()} seconds" if isinstance(cell, timedelta) else str(cell)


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
