import math
import random
from fractions import Fraction

import pytest
from hypothesis import given
from scipy import stats
from support.checks import some_rows
from support.naive import Naive

import rulebase
from rulebase.stats.measures import MEASURES


def ratio(above, below):
    return above / below if below else None if not above else math.copysign(math.inf, above)


@given(some_rows)
def test_measures_follow_their_textbook_forms(rows):
    naive, n = Naive(rows, 1), len(rows)
    for rule in rulebase.mine(rows, min_count=1).rules(measures=MEASURES).head(25).iter_rows(named=True):
        left, right = frozenset(rule["antecedent"]), frozenset(rule["consequent"])
        a, b, ab = (Fraction(naive.count(side), n) for side in (left, right, left | right))
        table = [[int(n * ab), int(n * (a - ab))], [int(n * (b - ab)), int(n * (1 - a - b + ab))]]
        p = stats.fisher_exact(table, alternative="greater").pvalue
        k = len(left | right)
        g = stats.chi2_contingency(table, correction=False, lambda_=0).statistic if a < 1 and b < 1 else 0
        expected = {
            "leverage": ab - a * b,
            "conviction": ratio(1 - b, 1 - ab / a),
            "jaccard": ab / (a + b - ab),
            "kulczynski": (ab / a + ab / b) / 2,
            "zhang": ratio(ab - a * b, max(ab * (1 - a), a * (b - ab))),
            "odds_ratio": ratio(table[0][0] * table[1][1], table[0][1] * table[1][0]),
            "certainty": ratio(ab / a - b, 1 - b),
            "evidence": math.copysign(g, ab - a * b),
            "interest": math.copysign(g, ab - a * b) / k,
            "confidence_floor": stats.binomtest(table[0][0], int(n * a)).proportion_ci(method="wilson").low,
            "p_value": p,
            "p_adjusted": min(1, p * math.comb(len(naive.items), k) * (2 ** (k - 1) - 1) * 2 ** (k - 1)) if left else 1,
        }
        assert {name: rule[name] for name in expected} == pytest.approx(expected, abs=1e-9)


def test_fisher_on_large_counts():
    rng = random.Random(2)
    rows = [[item for item in "abcd" if rng.random() < 0.3] for _ in range(50_000)] + [["a", "b"]] * 900
    rules = rulebase.mine(rows, min_count=1).rules(
        "all", measures=["p_value", "antecedent_support", "consequent_support"]
    )
    left, right = ((rules[f"{side}_support"] * len(rows)).round().to_numpy() for side in ("antecedent", "consequent"))
    expected = stats.hypergeom.sf(rules["count"].to_numpy() - 1, len(rows), left, right)
    assert rules["p_value"].to_numpy() == pytest.approx(expected, rel=1e-6)
