from hypothesis import given
from support.checks import by_sides, some_rows
from support.naive import Naive

import rulebase


@given(some_rows, some_rows)
def test_score(rows, other):
    scored, naive = rulebase.mine(rows, min_count=1).score(other), Naive(other, 1)
    for (left, right), figures in by_sides(scored, "test_count", "test_confidence", "test_lift").items():
        count, confidence, lift = naive.figures(left, right)
        assert figures == (count, confidence if naive.count(left) else None, lift)
