"""The rules to read first: links between different products before those between variants, and no near repeats."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import combinations, compress, islice
from statistics import median
from typing import NamedTuple

import numpy as np
import polars as pl

from rulebase._core.arrays import Flags, Floats, Ints, ragged
from rulebase._core.itemsets import count_marked
from rulebase._core.messages import notices
from rulebase.data.items import Vocabulary
from rulebase.data.thresholds import whole_number
from rulebase.rules.figures import rules_frame
from rulebase.rules.findings.search import quick_steps, search_findings, stopped_short
from rulebase.rules.frames import code_columns, has_names
from rulebase.rules.groups import Subject, variables_of
from rulebase.rules.listing import select, subject_of
from rulebase.rules.query import FINDINGS, Query
from rulebase.rules.ranking import itemsets_of, unlike_earlier, without_repeats
from rulebase.rules.rules import Rules
from rulebase.rules.variants import ONE_PRODUCT, ONE_SET, Variants
from rulebase.state.snapshot import Snapshot

# In a family, each link is at least this close, or this share as close as the best one. See `_closeness`.
_CLOSE_LINK, _SHARE_OF_BEST_LINK = 0.25, 0.5


def _closeness(findings: Rules) -> Floats:
    """How far each count has come from the expected one towards the count of its commoner side."""
    commoner = np.maximum(findings.left_count, findings["right_count"])
    return np.asarray((findings.both_count - findings["expected"]) / (commoner - findings["expected"]))


def _entries(findings: Rules, positions: Ints) -> dict[int, frozenset[int]]:
    """For each of these findings that is not within a better one's family, its own family, or else its items."""
    findings, links = findings.at(positions), defaultdict[int, dict[int, float]](dict)
    itemsets = list(itemsets_of(findings))
    for (one, other, *more), closeness in zip(itemsets, _closeness(findings).tolist(), strict=True):
        if not more:
            links[one][other] = links[other][one] = closeness
    entries: dict[int, frozenset[int]] = {}
    families_of: defaultdict[int, list[frozenset[int]]] = defaultdict(list)
    for position, items in zip(positions.tolist(), itemsets, strict=True):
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
# A product that goes with everything, such as coffee in a café, gives way to others after so many entries.
_ENTRIES_A_PRODUCT = 2
# A hub, such as postage or a carrier bag, is in this many times as many entries as the median item.
_HUB = 10
# Variants get one in so many entries, and more only for lack of other links.
_ONE_IN = 3
# Variety is sought only among this many entries for each highlight, so that it brings no weak one to the front.
_CHOICES_EACH = 3


class Highlights(NamedTuple):
    """`frame` is of findings, with the columns `family` and `variants`, or else of a basis.

    At least `n_rules` exist, and no more unless `has_more`. `searched_to` is as in `Findings`.
    """

    subject: Subject
    frame: pl.DataFrame
    n_rules: int
    has_more: bool
    searched_to: int | None = None


def first_basis(snapshot: Snapshot) -> str:
    """A formal context is no sample, so chance does not come into it."""
    return "compact" if snapshot.settings.plan.is_context else FINDINGS


def _hard_to_act_on(subject: Subject, findings: Rules) -> Flags:
    """Those with an item that never sold for money, such as a coupon, and those with unusually few known customers.

    The latter mostly come from baskets that are no one person's, such as a day's web orders booked as one.
    """
    are_hard = np.zeros(findings.n, np.bool_)
    if subject.item_values is not None:
        are_hard |= count_marked(findings.itemsets(), ~(subject.item_values > 0)) > 0
    if "customers" in findings.columns and findings.n:
        customers, counts = findings["customers"], findings.both_count
        # Customers grow with the count only until most of them are in.
        usual = np.minimum(np.median(customers / counts) * counts, np.median(customers))
        are_hard |= customers + 1 < usual / 2
    return are_hard


def _have_hubs(itemsets: list[frozenset[int]]) -> Flags:
    n_entries = Counter(item for items in itemsets for item in items)
    most = _HUB * median(n_entries.values() or [0])
    return np.array([any(n_entries[item] > most for item in items) for items in itemsets], np.bool_)


def _sparingly(entries: Iterable[tuple[int, frozenset[int]]]) -> Iterator[int]:
    """The keys of the entries, but for those with a product that has had its share."""
    uses = Counter[int]()
    for key, products in entries:
        if max(uses[product] for product in products) < _ENTRIES_A_PRODUCT:
            uses.update(products)
            yield key


def _varied(itemsets: list[frozenset[int]], n: int, vocabulary: Vocabulary, variants: Variants) -> list[int]:
    """Entries to prefer: those on other products than better ones, and of these first those without a much-used one.

    The products of a table are its columns.
    """
    if vocabulary.is_table:
        product_of = dict(enumerate(variables_of(vocabulary).tolist()))
    else:
        itemsets = itemsets[: _FINDINGS_EACH[0] * n]
        items = list(dict.fromkeys(item for each in itemsets for item in sorted(each)))
        product_of = dict(zip(items, variants.families(items, ONE_PRODUCT).tolist(), strict=True))
    products = [frozenset(product_of[item] for item in each) for each in itemsets]
    distinct = list(islice(unlike_earlier(products), _CHOICES_EACH * n))
    return [*_sparingly((at, products[at]) for at in distinct), *distinct]


def between_variants(rules: Rules, variants: Variants) -> Flags:
    lefts, rights = rules.antecedents(), rules.consequents().values
    pairs = zip(lefts.values.tolist(), rights.repeat(lefts.lengths).tolist(), strict=True)
    are_alike = [variants.alike(left, right, ONE_SET) for left, right in pairs]
    return np.bincount(lefts.owners(), are_alike, rules.n) > 0


def _of_findings(subject: Subject, n: int, query: Query) -> Highlights:
    vocabulary, variants = subject.vocabulary, Variants(subject.vocabulary)
    is_narrow = query.conditions(vocabulary, subject.settings).require_items
    for each in _FINDINGS_EACH[has_names(vocabulary) or any(vocabulary.groups) :]:
        top = each * max(n, _USUAL_LENGTH)
        findings, searched_to = search_findings(subject, query.but(top=top), quick_steps(query))
        are_hard = _hard_to_act_on(subject, findings)
        entries = _entries(findings, np.flatnonzero(~are_hard)) | _entries(findings, np.flatnonzero(are_hard))
        positions, itemsets = np.array(list(entries), np.int64), list(entries.values())
        rules, give_way = findings.at(positions), are_hard[positions]
        are_variants = between_variants(rules, variants)
        if not is_narrow and not vocabulary.is_table:
            give_way[~are_variants] |= _have_hubs(list(compress(itemsets, ~are_variants)))
        links, sets = np.flatnonzero(~are_variants & ~give_way), np.flatnonzero(are_variants & ~give_way)
        if findings.n < top or (len(links) + len(sets) >= n and 2 * len(links) >= n):
            break

    def best(among: Ints, n: int) -> list[int]:
        these = [itemsets[at] for at in among]
        return [*among[without_repeats(these, n, [] if is_narrow else _varied(these, n, vocabulary, variants))]]

    chosen = best(links, n - min(len(sets), n // _ONE_IN))
    chosen += best(sets, n - len(chosen))
    # Only a filter that asks for their items lets those that give way fill the list.
    last = {at: itemsets[at] for at in np.flatnonzero(give_way).tolist()}
    chosen += islice(last if is_narrow else _sparingly(last.items()), n - len(chosen))
    chosen.sort(key=are_variants.__getitem__)
    families = ragged([sorted(itemsets[at]) if len(itemsets[at]) > rules.sizes()[at] else [] for at in chosen])
    frame = rules_frame(subject, rules.at(np.array(chosen, np.int64)), query.columns()).with_columns(
        family=vocabulary.column(families),
        variants=are_variants[chosen],
        **code_columns(vocabulary, family_codes=families),
    )
    return Highlights(subject, frame, findings.n, findings.n >= top, searched_to)


def choose_highlights(snapshot: Snapshot, n: int, query: Query) -> Highlights:
    n, subject = whole_number("n", n, 1), subject_of(snapshot, query)
    if query.basis is None:
        return _of_findings(subject, n, query)
    query = query.but(top=n * _RULES_EACH, base_rates=False)
    # Rules that no transaction shows only fill up a short list.
    rules = select(snapshot, query.but(at_least={"count": 1, **query.options.get("at_least", {})}))
    if rules.n < n and not snapshot.min_count:
        rules = select(snapshot, query)
    chosen = np.array(without_repeats(itemsets_of(rules), n), np.int64)
    frame = rules_frame(snapshot, rules.at(chosen), query.columns(), query.options.get("max_size"))
    return Highlights(subject, frame, rules.n, rules.n == query.top)


def highlights(snapshot: Snapshot, n: int, query: Query) -> pl.DataFrame:
    chosen = choose_highlights(snapshot, n, query)
    if chosen.searched_to is not None:
        notices.warning("%s", stopped_short(chosen.searched_to))
    return chosen.frame
