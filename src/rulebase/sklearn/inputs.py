"""From what scikit-learn passes around to what rulebase reads, and back."""

from datetime import date
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.utils.validation import validate_data


def as_table(estimator: Any, X: Any, reset: bool) -> pl.DataFrame:
    """A frame or an array as a Polars frame, with its columns named as they were in `fit`."""
    if hasattr(X, "columns") and 0 not in X.shape:
        validate_data(estimator, X, reset=reset, skip_check_array=True)
        columns = [X[name] for name in X.columns]
    else:
        # NumPy would turn the numbers in a list into text, if there is any text beside them.
        X = np.array(X, object) if isinstance(X, list) and np.asarray(X).dtype.kind == "U" else X
        columns = list(validate_data(estimator, X, reset=reset, dtype=None, ensure_all_finite="allow-nan").T)
    names = getattr(estimator, "feature_names_in_", [f"x{number}" for number in range(len(columns))])
    return pl.DataFrame(dict(zip(names, map(_as_column, columns), strict=True)))


def _as_column(column: Any) -> pl.Series:
    if isinstance(column, pl.Series):
        return column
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
    values = [None if cell is None or cell != cell else cell for cell in cells.tolist()]
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {bool} or all(issubclass(kind, date) for kind in kinds):
        return pl.Series(values, strict=False)
    convert = float if all(issubclass(kind, Real | Decimal) for kind in kinds) else str
    return pl.Series([None if value is None else convert(value) for value in values])


def as_matrix(pairs: pl.DataFrame, n_rows: int, n_rules: int) -> Any:
    """The result of `rulebase.matches`, with a row for each row and a column for each rule."""
    places = pairs["row"].to_numpy(), pairs["rule"].to_numpy()
    return sparse.csr_matrix((np.ones(pairs.height), places), shape=(n_rows, n_rules))
