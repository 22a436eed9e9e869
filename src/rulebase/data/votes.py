"""Each transaction votes for the names and groups that it gives its items, and the commonest text wins.

The votes stand in the transaction's own row, so they leave a model together with it.
"""

from collections import Counter
from collections.abc import Mapping
from typing import Literal

import numpy as np
import polars as pl

from rulebase._core.arrays import Ints
from rulebase.data.items import Label, composed, factorize
from rulebase.data.transactions import VOTE_MARK, Transactions

Kind = Literal["names", "groups"]
KINDS: tuple[Kind, ...] = ("names", "groups")
# How many transactions give each item each text. Tallies add up with `+`.
Tally = Counter[tuple[Kind, Label, str]]


def as_votes(offsets: Ints, items: pl.Series, texts: pl.Series) -> pl.Series:
    """A column of votes, from each line's item and text and from where each transaction's lines start."""
    (item_codes, labels), (text_codes, words) = factorize(items), factorize(texts)
    codes, pairs = factorize(pl.Series(item_codes.astype(np.int64) * len(words) + text_codes))
    votes = labels.cast(pl.String).gather(pairs // len(words)) + VOTE_MARK + words.gather(pairs % len(words))
    return Transactions.from_codes(offsets, codes, votes).as_lists()


def tally_of(transactions: Transactions) -> Tally:
    tally: Tally = Counter()
    as_label = str if transactions.labels.dtype == pl.String else int
    for kind in KINDS:
        if kind in transactions.columns and transactions.n:
            votes = Transactions.from_lists(transactions[kind]).with_columns(weight=transactions.weights)
            for vote, count in zip(votes.labels.to_list(), votes.counter.item_counts.tolist(), strict=True):
                label, _, text = vote.partition(VOTE_MARK)
                tally[kind, as_label(label), text] = count
    return tally


def winners(tally: Tally, kind: Kind) -> dict[Label, str]:
    """Each item's commonest text. A tie goes by the alphabet, so that the order of the data is of no account."""
    best: dict[Label, tuple[int, str]] = {}
    for (own_kind, label, text), count in tally.items():
        if own_kind == kind and (label not in best or (-count, text) < best[label]):
            best[label] = -count, text
    return {label: text for label, (_, text) in best.items()}


class Election:
    """Each item's name and group. A `catalogue` has the groups of items that got no vote, by their label or name."""

    def __init__(self, tally: Tally, catalogue: Mapping[str, str]) -> None:
        self.names, self._groups = winners(tally, "names"), winners(tally, "groups")
        self._catalogue = {composed(item): group for item, group in catalogue.items()}

    def group_of(self, label: Label) -> str | None:
        if label in self._groups or not self._catalogue:
            return self._groups.get(label)
        return self._catalogue.get(composed(str(label))) or self._catalogue.get(composed(self.names.get(label, "")))
