"""The best confidence among a rule's shorter forms (Bayardo, Agrawal and Gunopulos, 1999)."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rulebase._core.arrays import Codes, Flags, Floats, Indices, Ints, Ragged, ragged, spans
from rulebase._core.itemsets import take, unite
from rulebase._core.messages import TooLargeError, spelt
from rulebase._engine import as_itemsets

_FORMS_AT_ONCE = 1 << 16
# This many shorter forms may be counted for each rule that the size guard lets a listing keep.
_FORMS_PER_RULE = 5


class _Forms(NamedTuple):
    """Subsets of left sides, all of one length. Each may still take its side's items from position `following` on."""

    rule: Ints
    items: Codes  # [form, item]
    following: Ints
    counts: Ints

    def at(self, chosen: Indices | Flags | slice) -> "_Forms":
        return _Forms._make(column[chosen] for column in self)


def best_shorter(lefts: Ragged, rights: Ragged, count: Callable[[Ragged], Ints], limit: int) -> Floats:
    """The highest confidence with a proper subset of the left side, the empty one included. NaN if there is none."""
    best, n_counted, lengths = np.full(lefts.n, np.nan), 0, lefts.lengths
    rules = np.flatnonzero(lengths)
    total = count(ragged([[]]))
    waiting = [_Forms(rules, np.zeros((len(rules), 0), np.int32), lefts.offsets[rules], total.repeat(len(rules)))]
    while waiting:
        forms = waiting.pop()
        if len(forms.rule) > _FORMS_AT_ONCE:
            waiting += [forms.at(np.s_[: len(forms.rule) // 2]), forms.at(np.s_[len(forms.rule) // 2 :])]
            continue
        if (n_counted := n_counted + len(forms.rule)) > _FORMS_PER_RULE * limit:
            raise TooLargeError(
                "These rules have too many shorter forms to find their improvement. "
                f"Ask for short left sides, as with {spelt('max_antecedent', 5)}, or for fewer rules."
            )
        both = count(unite(as_itemsets(forms.items), take(rights, forms.rule)))
        np.fmax.at(best, forms.rule, np.where(forms.counts > 0, both / np.maximum(forms.counts, 1), 1))
        forms = forms.at((best[forms.rule] < 1) & (lengths[forms.rule] > forms.items.shape[1] + 1))
        if len(forms.rule):
            waiting.append(_longer(forms, lefts, count))
    return best


def _longer(forms: _Forms, lefts: Ragged, count: Callable[[Ragged], Ints]) -> _Forms:
    choices = lefts.offsets[forms.rule + 1] - forms.following
    before, added = forms.at(np.arange(len(choices)).repeat(choices)), spans(forms.following, choices)
    items = np.column_stack([before.items, lefts.values[added]])
    counts = count(as_itemsets(items))
    # An item that removes no transaction changes no confidence, here or in any longer form.
    return _Forms(before.rule, items, added + 1, counts).at(counts < before.counts)
