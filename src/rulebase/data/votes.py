"""Each transaction votes for the names and groups that it gives its items, and the commonest text wins.

The votes stand in the transaction's own row, so they leave a model together with it.
"""

from collections import Counter
from collections.abc import Mapping

import numpy as np
import polars as pl

from rulebase._core.arrays import Codes, Ints, Ragged
from rulebase._core.itemsets import recode
from rulebase.data.items import Label, Origin, Vocabulary, composed, factorize, text_for
from rulebase.data.transactions import VOTE_KINDS, VOTE_MARK, Transactions

# How many transactions give each item each text. Tallies add up with `+`.
Tally = Counter[tuple[str, Label, str]]


def as_votes(offsets: Ints, codes: Codes, labels: pl.Series, texts: pl.Series) -> pl.Series:
    """A column of votes, from where each transaction's lines start, and from each line's item code and text.

    Nearly all lines of an item have one text, so only the others are looked up.
    """
    some_line, prefixes = np.zeros(len(labels), np.int64), labels.cast(pl.String) + VOTE_MARK
    some_line[codes] = np.arange(len(codes))
    usual = texts.gather(some_line) if len(texts) else texts.clear(len(labels))
    odd = np.flatnonzero(texts.ne_missing(usual.gather(codes)).to_numpy())
    odd_codes, odd_votes = factorize(prefixes.gather(codes[odd]) + texts.gather(odd))
    votes, codes = pl.concat([(prefixes + usual).alias(""), odd_votes]), codes.copy()
    codes[odd] = len(labels) + odd_codes
    is_vote = votes.is_not_null().to_numpy()
    rows = recode(Ragged(offsets.astype(np.int64), codes), np.where(is_vote, np.cumsum(is_vote) - 1, -1))
    return Transactions(votes.drop_nulls(), rows).as_lists()


def tally_of(transactions: Transactions) -> Tally:
    tally: Tally = Counter()
    as_label = str if transactions.labels.dtype == pl.String else int
    for kind in VOTE_KINDS:
        if transactions.n and kind in transactions.columns:
            votes = Transactions.from_dictionary(transactions[kind]).with_columns(weight=transactions.counter.weights)
            counts = votes.counter.item_counts
            for vote, count in zip(votes.labels.filter(counts > 0).to_list(), counts[counts > 0].tolist(), strict=True):
                label, _, text = vote.partition(VOTE_MARK)
                tally[kind, as_label(label), text] = count
    return tally


def winners(tally: Tally, kind: str) -> dict[Label, str]:
    """Each item's commonest text. A tie goes by the alphabet, so that the order of the data is of no account."""
    best: dict[Label, tuple[int, str]] = {}
    for (own_kind, label, text), count in tally.items():
        if own_kind == kind and (label not in best or (-count, text) < best[label]):
            best[label] = -count, text
    return {label: text for label, (_, text) in best.items()}


class Election:
    """Each item's name and group. The `catalogues` have those of items that got no vote."""

    def __init__(self, tally: Tally, catalogues: Mapping[str, Mapping[str, str]]) -> None:
        self.names, self._groups = (
            {composed(item): text for item, text in catalogues.get(kind, {}).items()} | winners(tally, kind)
            for kind in VOTE_KINDS
        )

    def group_of(self, label: Label) -> str | None:
        """A catalogue may know an item by its name."""
        if not self._groups:
            return None
        return text_for(label, self._groups) or text_for(text_for(label, self.names) or "", self._groups)


def vocabulary_of(
    transactions: Transactions, catalogues: Mapping[str, Mapping[str, str]], origin: Origin | None = None
) -> Vocabulary:
    election = Election(tally_of(transactions), catalogues)
    return Vocabulary(transactions.labels, election.names, election.group_of, origin)
