"""A classifier that is a short list of weighted rules."""

from typing import Any, Self

import numpy as np
import polars as pl
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_consistent_length, check_is_fitted, column_or_1d

import rulebase
from rulebase.sklearn.inputs import as_matrix, as_table
from rulebase.sklearn.weights import Floats, Ints, fitted_weights

_RULES_A_CLASS = 6
_MOST_CLASSES = 100
_ALL = 10**9
# A dozen weights are settled well enough by this many rows.
_MOST_ROWS_WEIGHED = 40_000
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
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        if self.max_rules is not None and not (isinstance(self.max_rules, int | np.integer) and self.max_rules > 0):
            raise ValueError(f"max_rules must be None or a whole number from 1 up, not {self.max_rules!r}.")
        table, y = as_table(self, X, reset=True), column_or_1d(y, warn=True)
        check_consistent_length(table, check_array(y, ensure_2d=False, dtype=None, input_name="y"))
        check_classification_targets(y)
        self.classes_, classes = np.unique(y, return_inverse=True)
        if (n_classes := len(self.classes_)) > _MOST_CLASSES:
            raise ValueError(f"y has {n_classes:,} classes, and RuleClassifier takes at most {_MOST_CLASSES}.")
        findings = _findings(table, classes, self.alpha)
        rows, stand_for = _sample(classes)
        weights = fitted_weights(
            _met(findings, table[rows]),
            findings["class"].to_numpy(),
            np.eye(n_classes)[classes[rows]],
            # A class of weight 0 would have a score of minus infinity.
            stand_for * np.maximum(compute_sample_weight(self.class_weight, y)[rows], 1e-12),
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
        chances: Floats = softmax(_met(self.rules_, as_table(self, X, reset=False)) @ weights + self.intercept_, axis=1)
        return chances

    def predict(self, X: Any) -> Any:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def explain(self, X: Any) -> pl.DataFrame:
        """The rules behind each prediction: the position of a `row`, with each rule that it meets, heaviest first."""
        check_is_fitted(self)
        pairs = rulebase.matches(self.rules_, as_table(self, X, reset=False), layout="categorical")
        return pairs.hstack(self.rules_[pairs["rule"]]).sort("row", "weight", descending=[False, True])


def _findings(table: pl.DataFrame, classes: Ints, alpha: float) -> pl.DataFrame:
    """All that the search meets for any class, with the number of its `class`."""
    target = "y" * (1 + max(map(len, table.columns)))  # No other column can have this name.
    table = table.with_columns(("class " + pl.Series(classes).cast(pl.String)).alias(target))
    findings = rulebase.predictors(
        table, target, top=_ALL, holdout=0, alpha=alpha, overlapping=True, layout="categorical"
    )
    return findings.with_columns(pl.col("consequent").list.first().str.extract(r"(\d+)$").cast(pl.Int64).alias("class"))


def _met(rules: pl.DataFrame, table: pl.DataFrame) -> Any:
    return as_matrix(rulebase.matches(rules, table, layout="categorical"), table.height, rules.height)


def _sample(classes: Ints) -> tuple[Ints, Floats]:
    """Rows in which a rare class is whole, and how many rows each stands for."""
    counts = np.bincount(classes)
    shares = (
        np.minimum(_MOST_ROWS_WEIGHED / (len(counts) * counts), 1)
        if len(classes) > _MOST_ROWS_WEIGHED
        else np.ones(len(counts))
    )
    rows = np.flatnonzero(np.random.default_rng(0).random(len(classes)) < shares[classes])
    return rows, 1 / shares[classes[rows]]
