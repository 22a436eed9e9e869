"""Families: items of which every two are a close finding, such as six herb markers. Each is one entry."""

from collections import defaultdict
from itertools import combinations

import numpy as np

from rulebase._core.arrays import Floats
from rulebase.rules.ranking import itemsets_of
from rulebase.rules.rules import Rules

# In a family, each link is at least this close, or this share as close as the best one. See `_closeness`.
_CLOSE_LINK, _SHARE_OF_BEST_LINK = 0.25, 0.5


def _closeness(findings: Rules) -> Floats:
    """How far each count has come from the expected one towards the count of its commoner side."""
    commoner = np.maximum(findings.left_count, findings["right_count"])
    return np.asarray((findings.both_count - findings["expected"]) / (commoner - findings["expected"]))


def entries_of(findings: Rules) -> dict[int, frozenset[int]]:
    """For each finding that is not within a better one's family, its own family, or else its items."""
    itemsets, links = list(itemsets_of(findings)), defaultdict[int, dict[int, float]](dict)
    for (one, other, *more), closeness in zip(itemsets, _closeness(findings).tolist(), strict=True):
        if not more:
            links[one][other] = links[other][one] = closeness
    entries: dict[int, frozenset[int]] = {}
    families_of: defaultdict[int, list[frozenset[int]]] = defaultdict(list)
    for position, items in enumerate(itemsets):
        if not any(items <= family for family in families_of[min(items)]):
            family = _family(items, links)
            # A newcomer to a family that was shown needs no second list of the members.
            is_known = any(2 * len(family & other) > len(family) for item in family for other in families_of[item])
            entries[position] = items if is_known else family
            for item in family if family != items else ():
                families_of[item].append(family)
    return entries


def _family(items: frozenset[int], links: dict[int, dict[int, float]]) -> frozenset[int]:
    """In a family every two items are a finding. It grows by the item whose weakest link to the members is closest."""
    within = [links[one].get(other, 0) for one, other in combinations(items, 2)]
    least = min(_CLOSE_LINK, _SHARE_OF_BEST_LINK * max(within))
    if min(within) <= least:
        return items
    family, joining, weakest = set(items), list(items), dict(links[min(items)])
    while True:
        for member in joining:
            weakest = {
                item: min(link, own) for item, link in weakest.items() if (own := links[member].get(item, 0)) > least
            }
        if not weakest:
            return frozenset(family)
        joining = [max(weakest, key=weakest.__getitem__)]
        family.update(joining)
