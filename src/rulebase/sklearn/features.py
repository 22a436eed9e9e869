"""Findings or closed itemsets as the columns of a sparse matrix."""

import numbers
from typing import Any, Self

import numpy as np
import polars as pl
from scipy import sparse
from sklearn import get_config
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

import rulebase
from rulebase._core.messages import unknown
from rulebase.data.items import list_column
from rulebase.data.thresholds import whole_number
from rulebase.sklearn.inputs import as_matrix, as_sparse, as_table, column_names, columns_in, from_arrow

_KINDS = ("findings", "closed")


class RuleFeatures(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Gives each row a 1 for each of up to `top` itemsets that it holds.

    `kind` is "findings" for the items of the best findings, or "closed" for the commonest closed itemsets that reach
    `min_support`. `X` is a list or series of baskets, a table of 0 and 1, or any other table, whose numbers are cut
    into so many `bins`. `fit` settles which it is, and later data is read so in whatever container it comes.
    After `fit`, `itemsets_` is a Polars frame with a row for each column of the result.

    >>> features = RuleFeatures("closed").fit([["tea", "cup"], ["tea", "cup"], ["jam"]])
    >>> features.get_feature_names_out().tolist()
    ['cup & tea', 'jam']
    >>> features.transform([["cup", "tea", "pot"]]).toarray().tolist()
    [[1.0, 0.0]]
    """

    model_: "rulebase.Model"
    itemsets_: pl.DataFrame
    _form: str  # of the data in `fit`: baskets, sparse, one-hot or categorical
    _schema: pl.Schema

    def __init__(
        self, kind: str = "findings", *, top: int = 100, min_support: float | None = None, bins: int = 4
    ) -> None:
        self.kind, self.top, self.min_support, self.bins = kind, top, min_support, bins

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        if self.kind not in _KINDS:
            raise unknown("kind", self.kind, _KINDS)
        top = whole_number("top", self.top, 1)
        X = from_arrow(X)
        data: Any = _baskets_in(X)
        options: dict[str, Any] = {}
        if data is not None:
            self._form = "baskets"
            for name in ("n_features_in_", "feature_names_in_"):
                self.__dict__.pop(name, None)
        elif sparse.issparse(X):
            self._form, data = "sparse", _column_names_by_row(as_sparse(self, X, reset=True), column_names(self))
        else:
            table = as_table(self, X, None)
            self._form = "one-hot" if all(map(_is_flag, table)) else "categorical"
            self._schema, data = table.schema, _in_seconds(table)
            options = {"layout": self._form} | ({"bins": self.bins} if self._form == "categorical" else {})
        self.model_ = rulebase.mine(data, min_support=self.min_support, **options)
        if self.kind == "closed":
            itemsets = self.model_.itemsets("closed").sort("count", descending=True, maintain_order=True)
        else:
            findings = self.model_.findings(top=top)
            itemsets = findings.with_columns(items=pl.concat_list("antecedent", "consequent").list.sort())
        self.itemsets_ = itemsets.select("items", "count", "support").unique("items", maintain_order=True).head(top)
        return self

    def transform(self, X: Any) -> Any:
        """A sparse matrix, unless `set_output` asks for a frame."""
        check_is_fitted(self)
        data = self._as_in_fit(from_arrow(X))
        matrix = as_matrix(rulebase.matches(self.itemsets_, data, self.model_), len(data), self.itemsets_.height)
        # scikit-learn makes the frame, but only of a dense array. It has no public way to ask for this setting.
        output = getattr(self, "_sklearn_output_config", {}).get("transform", get_config()["transform_output"])
        return matrix if output == "default" else matrix.toarray()

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        """`input_features` names the columns of an array, which are otherwise x0, x1 and so on."""
        check_is_fitted(self)
        names: dict[str, Any] = {}
        if input_features is not None and self._form != "baskets":
            # The mixin checks them against the columns in `fit`.
            given = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
            names = dict(zip(column_names(self), given, strict=True))

        def renamed(item: str | int) -> str:
            column, sign, value = str(item).partition("=")
            return f"{names.get(column, column)}{sign}{value}"

        return np.array([" & ".join(map(renamed, items)) for items in self.itemsets_["items"].to_list()], object)

    def _as_in_fit(self, X: Any) -> pl.DataFrame | pl.Series | list[Any]:
        if self._form == "baskets":
            return _as_baskets(X)
        if self._form != "categorical":
            # A basket may name the columns in which it has a 1.
            baskets = _baskets_in(X)
            if baskets is not None and all(isinstance(item, str) for basket in baskets for item in basket):
                return baskets
            if self._form == "sparse" or sparse.issparse(X):
                return _column_names_by_row(as_sparse(self, X, reset=False), column_names(self))
        return _in_seconds(as_table(self, X.toarray() if sparse.issparse(X) else X, self._schema))


def _in_seconds(table: pl.DataFrame) -> pl.DataFrame:
    """Durations are binned as numbers of seconds."""
    return table.with_columns(pl.selectors.duration().dt.total_microseconds() / 1e6)


def _column_names_by_row(cells: Any, names: list[str]) -> pl.Series:
    """Each row of a sparse matrix as the basket of the columns that are neither 0 nor missing."""
    held = abs(cells) > 0
    return list_column(held.indptr.astype(np.int64), pl.Series(names).gather(held.indices))


def _rows_in(X: Any) -> list[Any] | None:
    """The members of a list or a series, or the lists in a frame's only column."""
    if hasattr(X, "columns") and X.shape[1] == 1:
        cells = X[X.columns[0]].to_list()
        return cells if any(map(_is_basket, cells)) else None
    if isinstance(X, list | tuple) or len(getattr(X, "shape", ())) == 1:
        return list(X.to_list() if hasattr(X, "to_list") else X)
    return None


def _baskets_in(X: Any) -> list[Any] | None:
    rows = _rows_in(X)
    return rows if rows and all(map(_is_basket, rows)) and not _are_one_hot(rows) else None


def _as_baskets(X: Any) -> pl.Series | list[Any]:
    """A table's cells are items, unless it has a named column of 0 and 1 for each item."""
    rows = _rows_in(X)
    if rows is None and not sparse.issparse(X):
        columns = columns_in(X)
        if hasattr(X, "columns") and all(isinstance(name, str) for name in X.columns) and all(map(_is_flag, columns)):
            return _column_names_by_row(sparse.csr_matrix(np.column_stack(columns).astype(float)), list(X.columns))
        rows = list(zip(*columns, strict=True))
    if rows is None or _are_one_hot(rows):
        raise ValueError(
            "RuleFeatures was fitted on baskets, and this matrix does not say which item each column stands for. "
            "Pass baskets, or a frame whose columns are named by the items."
        )
    return rows


def _are_one_hot(rows: list[Any]) -> bool:
    """Rows of one length that hold only 0 and 1, and repeat one of them, as no basket would."""
    is_regular = all(isinstance(row, list | tuple | np.ndarray) and len(row) == len(rows[0]) for row in rows)
    return (
        is_regular
        and all(set(row) <= {0, 1, "0", "1"} for row in rows)
        and any(len(set(row)) < len(row) for row in rows)
    )


def _is_basket(row: Any) -> bool:
    return isinstance(row, list | tuple | set | frozenset | np.ndarray) and all(
        isinstance(item, str | numbers.Integral) and not isinstance(item, bool) for item in row
    )


def _is_flag(column: pl.Series) -> bool:
    return column.dtype == pl.Boolean or (
        column.dtype.is_numeric() and bool(column.cast(pl.Float64).is_in([0.0, 1.0]).all())
    )
