"""A classifier that is a short list of weighted rules."""

import warnings
from typing import Any, Self

import numpy as np
import polars as pl
from scipy import sparse
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_consistent_length, check_is_fitted, column_or_1d

import rulebase
from rulebase._core.arrays import Floats, Ints
from rulebase.analysis.predictors.conditions import parsed
from rulebase.data.thresholds import whole_number
from rulebase.sklearn.inputs import as_matrix, as_sparse, as_table, column_names, dense_table, from_arrow
from rulebase.sklearn.weights import fitted_weights

_RULES_A_CLASS = 6
_MOST_CLASSES = 100
_ALL = 10**9
# A dozen weights are settled well enough by this many rows.
_MOST_ROWS_WEIGHED = 40_000
# The search needs a dense table. This many cells of a sparse matrix take about a gigabyte there.
_MOST_CELLS, _FEWEST_COLUMNS = 20_000_000, 100
_FIGURES = ("rows", "cases", "recall", "precision", "lift", "p_chance")


class RuleClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Predicts a class from a few rules, each of which adds a weight to its class where a row meets it.

    `X` may hold text, numbers, dates and missing values as they come. The rules are chosen among the findings of
    `rulebase.predictors` at the error rate `alpha`: at most `max_rules`, or else six for each class.
    After `fit`, `rules_` is a Polars frame with a row for each rule.

    >>> ages = [[20 + row % 60] for row in range(600)]
    >>> classifier = RuleClassifier().fit(ages, [age >= 65 for [age] in ages])
    >>> classifier.predict([[30], [70]]).tolist()
    [False, True]
    >>> classifier.explain([[70]])["antecedent"].to_list()
    [['x0 ≥ 65']]
    """

    def __init__(self, max_rules: int | None = None, *, alpha: float = 0.05, class_weight: Any = None) -> None:
        self.max_rules, self.alpha, self.class_weight = max_rules, alpha, class_weight

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Whole `sample_weight`s count as repeated rows. Others say how much each row matters, but add no evidence."""
        if self.max_rules is not None:
            whole_number("max_rules", self.max_rules, 1)
        table = self._fullest_columns(X) if sparse.issparse(X) else as_table(self, from_arrow(X), None)
        y = column_or_1d(y, warn=True)
        check_consistent_length(table, check_array(y, ensure_2d=False, dtype=None, input_name="y"))
        check_classification_targets(y)
        repeats, importance = _split_weights(sample_weight, len(y))
        if not (is_used := repeats > 0).all():
            table, y, repeats, importance = table.filter(is_used), y[is_used], repeats[is_used], importance[is_used]
        self._schema, (self.classes_, classes) = table.schema, np.unique(y, return_inverse=True)
        if (n_classes := len(self.classes_)) > _MOST_CLASSES:
            raise ValueError(f"y has {n_classes:,} classes, and RuleClassifier takes at most {_MOST_CLASSES}.")
        findings = _findings(table, classes, repeats, self.alpha)
        rows = np.arange(len(y)).repeat(repeats.astype(np.int64))
        # A class of weight 0 would have a score of minus infinity.
        row_weights = importance[rows] * np.maximum(compute_sample_weight(self.class_weight, y[rows]), 1e-12)
        sampled, stand_for = _sample(classes[rows], importance[rows])
        weights = fitted_weights(
            _met(findings, table[rows[sampled]]),
            findings["class"].to_numpy(),
            np.eye(n_classes)[classes[rows[sampled]]],
            stand_for * row_weights[sampled],
            self.max_rules or _RULES_A_CLASS * n_classes,
        )
        rules = findings[weights.rules]
        self._rule_classes, self.intercept_ = rules["class"].to_numpy(), weights.of_classes
        consequents = pl.Series(self.classes_.tolist()).gather(self._rule_classes)
        self.rules_ = rules.select(
            "antecedent", consequents.alias("consequent"), pl.Series("weight", weights.of_rules), *_FIGURES
        )
        return self

    def predict_proba(self, X: Any) -> Floats:
        check_is_fitted(self)
        weights = np.eye(len(self.classes_))[self._rule_classes] * self.rules_["weight"].to_numpy()[:, np.newaxis]
        chances: Floats = softmax(_met(self.rules_, self._as_in_fit(X)) @ weights + self.intercept_, axis=1)
        return chances

    def predict(self, X: Any) -> Any:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def explain(self, X: Any) -> pl.DataFrame:
        """The rules behind each prediction: the position of a `row`, with each rule that it meets, heaviest first."""
        check_is_fitted(self)
        pairs = rulebase.matches(self.rules_, self._as_in_fit(X), layout="categorical")
        return pairs.hstack(self.rules_[pairs["rule"]]).sort("row", "weight", descending=[False, True])

    def _fullest_columns(self, X: Any) -> pl.DataFrame:
        """As many columns of a sparse matrix as there is room for. The outcome has no say, so the tests stay valid."""
        cells = as_sparse(self, X, reset=True)
        room = max(_MOST_CELLS // cells.shape[0], _FEWEST_COLUMNS)
        if room < cells.shape[1]:
            warnings.warn(f"Only the {room:,} fullest of {cells.shape[1]:,} columns are searched.", stacklevel=3)
        return dense_table(self, cells, sorted(np.argsort(-cells.getnnz(axis=0), kind="stable")[:room]))

    def _as_in_fit(self, X: Any) -> pl.DataFrame:
        if not sparse.issparse(X):
            return as_table(self, from_arrow(X), self._schema)
        # Only the columns that a rule may name are made dense, and the first, which gives the table its height.
        names = column_names(self)
        named = {parsed(each, names).column for rule in self.rules_["antecedent"].to_list() for each in rule}
        places = [place for place, name in enumerate(names) if not place or name in named]
        return dense_table(self, as_sparse(self, X, reset=False), places)


def _split_weights(sample_weight: Any, n_rows: int) -> tuple[Floats, Floats]:
    """How many rows each row stands for, and how much each of those matters, which is 1 on average."""
    if sample_weight is None:
        return np.ones(n_rows), np.ones(n_rows)
    weights = check_array(sample_weight, ensure_2d=False, dtype=float, input_name="sample_weight")
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight must have the shape ({n_rows},), not {weights.shape}.")
    if weights.min() < 0 or not weights.any():
        raise ValueError("sample_weight must have no negative weight, and at least one weight above zero.")
    if (weights == weights.round()).all():
        return weights, np.ones(n_rows)
    return np.sign(weights), weights / weights[weights > 0].mean()


def _findings(table: pl.DataFrame, classes: Ints, repeats: Floats, alpha: float) -> pl.DataFrame:
    """All that the search meets for any class, with the number of its `class`."""
    target, weight = (letter * (1 + max(map(len, table.columns))) for letter in "yw")  # No column has these names.
    table = table.with_columns(
        ("class " + pl.Series(classes).cast(pl.String)).alias(target), pl.Series(weight, repeats)
    )
    findings = rulebase.predictors(
        table, target, top=_ALL, holdout=0, alpha=alpha, overlapping=True, layout="categorical", weight=weight
    )
    return findings.with_columns(pl.col("consequent").list.first().str.extract(r"(\d+)$").cast(pl.Int64).alias("class"))


def _met(rules: pl.DataFrame, table: pl.DataFrame) -> Any:
    return as_matrix(rulebase.matches(rules, table, layout="categorical"), table.height, rules.height)


def _sample(classes: Ints, importance: Floats) -> tuple[Ints, Floats]:
    """Rows in which a rare class is whole and a weighty row is likely, and how many rows each stands for."""
    totals, shares = np.bincount(classes, importance), np.ones(len(classes))
    if len(classes) > _MOST_ROWS_WEIGHED:
        shares = np.minimum(_MOST_ROWS_WEIGHED * importance / (len(totals) * totals[classes]), 1)
    rows = np.flatnonzero(np.random.default_rng(0).random(len(classes)) < shares)
    return rows, 1 / shares[rows]
