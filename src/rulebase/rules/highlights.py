"""The rules to read first: links between different products before those between variants, and no near repeats."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np
import polars as pl

from rulebase._core.arrays import Flags, Floats, Ints, ragged
from rulebase._core.messages import counted, notices, spelt
from rulebase.data.items import Vocabulary
from rulebase.data.thresholds import whole_number
from rulebase.rules.figures import rules_frame
from rulebase.rules.findings.search import search_findings
from rulebase.rules.frames import code_columns, has_names
from rulebase.rules.groups import Subject, variables_of
from rulebase.rules.listing import select, subject_of
from rulebase.rules.query import FINDINGS, Query
from rulebase.rules.ranking import itemsets_of, unlike_earlier, without_repeats
from rulebase.rules.rules import Rules
from rulebase.rules.variants import SIMILAR_IF_LINKED, Variants
from rulebase.state.snapshot import Snapshot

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


# Rules of a basis repeat each other a lot, so each highlight is chosen from this many of them.
_RULES_EACH = 250
# Of findings it takes the first so many, and the next if those give too few entries. Where items have names or groups,
# variants crowd the top, so the first number is skipped.
_FINDINGS_EACH = (15, 120, 1000)
# Shorter lists look at as many findings as one of this length, so that they see the same families.
_USUAL_LENGTH = 20
# The search for highlights may take so many steps, of about a nanosecond, on each length. More would slow `mine` down.
_QUICK_STEPS = 3e8
# A product that goes with everything, such as coffee in a café, gives way to others after so many entries.
_ENTRIES_A_PRODUCT = 2
# Variants get one in so many entries, and more only for lack of other links.
_ONE_IN = 3
# Variety is sought only among this many entries for each highlight, so that it brings no weak one to the front.
_CHOICES_EACH = 3


class Highlights(NamedTuple):
    """`frame` is of findings, with the columns `family` and `variants`, or else of a basis.

    At least `n_rules` exist, and no more unless `has_more`. `searched_to` is as in `Findings`.
    """

    frame: pl.DataFrame
    n_rules: int
    has_more: bool
    searched_to: int | None = None


def first_basis(snapshot: Snapshot) -> str:
    """A formal context is no sample, so chance does not come into it."""
    return "compact" if snapshot.settings.plan.is_context else FINDINGS


def _varied(itemsets: list[frozenset[int]], n: int, vocabulary: Vocabulary, variants: Variants) -> list[int]:
    """Entries to prefer: those on other products than better ones, and of these first those without a much-used one.

    The products of a table are its columns.
    """
    if vocabulary.is_table:
        eligible, product_of = dict(enumerate(itemsets)), dict(enumerate(variables_of(vocabulary).tolist()))
    else:
        eligible = dict(islice(_without_hubs(itemsets), _FINDINGS_EACH[0] * n))
        items = list(dict.fromkeys(item for each in eligible.values() for item in sorted(each)))
        product_of = dict(zip(items, variants.families(items).tolist(), strict=True))
    positions, products = list(eligible), [{product_of[item] for item in each} for each in eligible.values()]
    distinct, fresh, uses = list(islice(unlike_earlier(products), _CHOICES_EACH * n)), [], Counter[int]()
    for at in distinct:
        if max(uses[product] for product in products[at]) < _ENTRIES_A_PRODUCT:
            fresh.append(at)
            uses.update(products[at])
    return [positions[at] for at in fresh + distinct]


def _without_hubs(itemsets: list[frozenset[int]]) -> Iterator[tuple[int, frozenset[int]]]:
    """An item that could fill a screen alone, such as postage or a carrier bag, says little about any one partner."""
    n_entries = Counter(item for items in itemsets for item in items)
    return ((at, items) for at, items in enumerate(itemsets) if max(map(n_entries.__getitem__, items)) <= _USUAL_LENGTH)


def between_variants(rules: Rules, variants: Variants) -> Flags:
    lefts, rights = rules.antecedents(), rules.consequents().values.tolist()
    alike = partial(variants.alike, least_similarity=SIMILAR_IF_LINKED)
    return np.array(
        [any(alike(item, right) for item in lefts.at(at).tolist()) for at, right in enumerate(rights)], bool
    )


def _of_findings(subject: Subject, n: int, query: Query) -> Highlights:
    vocabulary, variants = subject.vocabulary, Variants(subject.vocabulary)
    for each in _FINDINGS_EACH[has_names(vocabulary) or any(vocabulary.groups) :]:
        top = each * max(n, _USUAL_LENGTH)
        findings, searched_to = search_findings(subject, query.but(top=top), _steps_for(query))
        entries = entries_of(findings)
        rules, itemsets = findings.at(np.array(list(entries), np.int64)), list(entries.values())
        are_variants = between_variants(rules, variants)
        links, sets = np.flatnonzero(~are_variants), np.flatnonzero(are_variants)
        if findings.n < top or (rules.n >= n and 2 * len(links) >= n):
            break
    is_narrow = query.conditions(vocabulary, subject.settings).require_items

    def best(positions: Ints, n: int) -> Ints:
        these = [itemsets[position] for position in positions]
        preferred = [] if is_narrow else _varied(these, n, vocabulary, variants)
        return positions[without_repeats(these, n, preferred)]

    links = best(links, n - min(len(sets), n // _ONE_IN))
    chosen = np.append(links, best(sets, n - len(links)))
    families = [sorted(itemsets[at]) if len(itemsets[at]) > rules.sizes()[at] else [] for at in chosen]
    frame = rules_frame(subject, rules.at(chosen), query.columns()).with_columns(
        family=vocabulary.column(ragged(families)),
        variants=are_variants[chosen],
        **code_columns(vocabulary, family_codes=ragged(families)),
    )
    return Highlights(frame, findings.n, findings.n >= top, searched_to)


def _steps_for(query: Query) -> float:
    """A length or a limit that the user gave is searched to its end."""
    is_given = query.options.get("min_antecedent") or query.options.keys() & {"max_antecedent", "max_size"}
    return math.inf if is_given else _QUICK_STEPS


def choose_highlights(snapshot: Snapshot, n: int, query: Query) -> Highlights:
    n, subject = whole_number("n", n, 1), subject_of(snapshot, query)
    if query.basis is None:
        return _of_findings(subject, n, query)
    query = query.but(top=n * _RULES_EACH, base_rates=False)
    rules = select(snapshot, query)
    chosen = np.array(without_repeats(itemsets_of(rules), n), np.int64)
    frame = rules_frame(snapshot, rules.at(chosen), query.columns(), query.options.get("max_size"))
    return Highlights(frame, rules.n, rules.n == query.top)


def stopped_short(searched_to: int) -> str:
    return (
        f"Rules with more than {counted(searched_to, 'item')} on the left would take long to search, and "
        f"were left out. Ask for them with {spelt('max_antecedent', searched_to + 1)}."
    )


def highlights(snapshot: Snapshot, n: int, query: Query) -> pl.DataFrame:
    chosen = choose_highlights(snapshot, n, query)
    if chosen.searched_to is not None:
        notices.warning("%s", stopped_short(chosen.searched_to))
    return chosen.frame
