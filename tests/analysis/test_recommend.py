from hypothesis import given
from hypothesis import strategies as st
from support.checks import some_rows

import rulebase


@given(some_rows, some_rows, st.sampled_from(["compact", "luxenburger", "all"]), st.integers(1, 4))
def test_recommend(rows, baskets, basis, top):
    model, expected = rulebase.mine(rows, min_count=1), []
    rules = model.rules(basis, by="confidence", base_rates=False, min_lift=1)["antecedent", "consequent"].rows()
    for number, basket in enumerate(baskets):
        offers = {}
        for left, right in rules:
            for item in right if set(left) <= set(basket) else ():
                if item not in basket:
                    offers.setdefault(item, (number, item, left, right))
        expected += list(offers.values())[:top]
    found = model.recommend(baskets, top, basis=basis, by="confidence")
    assert found["basket", "item", "antecedent", "consequent"].rows() == expected
