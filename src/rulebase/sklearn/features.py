"""Findings or closed itemsets as the columns of a sparse matrix."""

import numbers
from itertools import pairwise
from typing import Any, Self

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

import rulebase
from rulebase.sklearn.inputs import as_matrix, as_table

_KINDS = ("findings", "closed")


class RuleFeatures(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Gives each row a 1 for each of up to `top` itemsets that it holds.

    `kind` is "findings" for the items of the best findings, or "closed" for the commonest closed itemsets that reach
    `min_support`. `X` is a list or series of baskets, a table of 0 and 1, or any other table, whose numbers are cut
    into so many `bins`. After `fit`, `itemsets_` is a Polars frame with a row for each column of the result.

    >>> features = RuleFeatures("closed").fit([["tea", "cup"], ["tea", "cup"], ["jam"]])
    >>> features.get_feature_names_out().tolist()
    ['cup & tea', 'jam']
    >>> features.transform([["cup", "tea", "pot"]]).toarray().tolist()
    [[1.0, 0.0]]
    """

    model_: "rulebase.Model"
    itemsets_: pl.DataFrame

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
            raise ValueError(f"kind must be {' or '.join(map(repr, _KINDS))}, not {self.kind!r}.")
        if not isinstance(self.top, numbers.Integral) or self.top < 1:
            raise ValueError(f"top must be a whole number from 1 up, not {self.top!r}.")
        data, options = self._as_data(X, reset=True), {}
        if isinstance(data, pl.DataFrame):
            options = (
                {"layout": "one-hot"} if all(map(_is_flag, data)) else {"layout": "categorical", "bins": self.bins}
            )
        self.model_ = rulebase.mine(data, min_support=self.min_support, **options)
        if self.kind == "closed":
            itemsets = self.model_.itemsets("closed").sort("count", descending=True, maintain_order=True)
        else:
            findings = self.model_.rules("findings", top=self.top)
            itemsets = findings.with_columns(items=pl.concat_list("antecedent", "consequent").list.sort())
        self.itemsets_ = (
            itemsets.select("items", "count", "support").unique("items", maintain_order=True).head(self.top)
        )
        return self

    def transform(self, X: Any) -> Any:
        check_is_fitted(self)
        data = self._as_data(X, reset=False)
        return as_matrix(rulebase.matches(self.itemsets_, data, self.model_), len(data), self.itemsets_.height)

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        check_is_fitted(self)
        if input_features is not None and len(input_features) != getattr(self, "n_features_in_", len(input_features)):
            raise ValueError(f"input_features should have length equal to number of features ({self.n_features_in_}).")
        if input_features is not None and list(getattr(self, "feature_names_in_", input_features)) != list(
            input_features
        ):
            raise ValueError("input_features is not equal to feature_names_in_.")
        return np.array([" & ".join(map(str, items)) for items in self.itemsets_["items"].to_list()], object)

    def _as_data(self, X: Any, reset: bool) -> pl.DataFrame | list[Any]:
        """A table, or a list of baskets."""
        if sparse.issparse(X):
            cells = validate_data(self, X, reset=reset, accept_sparse="csr", ensure_all_finite=False) != 0
            return [[f"x{item}" for item in cells.indices[start:stop]] for start, stop in pairwise(cells.indptr)]
        if isinstance(X, list | tuple) or len(getattr(X, "shape", ())) == 1:
            rows = X.to_list() if hasattr(X, "to_list") else list(X)
            if rows and all(map(_is_basket, rows)):
                return rows
        # Durations are binned as numbers of seconds.
        return as_table(self, X, reset).with_columns(pl.selectors.duration().dt.total_microseconds() / 1e6)


def _is_basket(row: Any) -> bool:
    return isinstance(row, list | tuple | set | frozenset | np.ndarray) and all(
        isinstance(item, str | numbers.Integral) and not isinstance(item, bool) for item in row
    )


def _is_flag(column: pl.Series) -> bool:
    return column.dtype == pl.Boolean or (
        column.dtype.is_numeric() and bool(column.cast(pl.Float64).is_in([0.0, 1.0]).all())
    )
