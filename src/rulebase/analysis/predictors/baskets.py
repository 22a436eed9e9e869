"""Predictors among baskets, which are chosen among the findings that lead to the target."""

from functools import partial

import numpy as np
import polars as pl

from rulebase._core.arrays import Ints, Ragged, Words, offsets_of, ragged
from rulebase._core.itemsets import ONE, hold_all, take
from rulebase.analysis.predictors.outcomes import Outcome
from rulebase.analysis.predictors.sampling import copies_in_baskets, customers_as_units
from rulebase.analysis.predictors.shortlist import Found, ListOptions, short_list
from rulebase.analysis.score import coded_for
from rulebase.data.items import Label, Vocabulary
from rulebase.data.transactions import Transactions
from rulebase.readers import Reading
from rulebase.readers.values import written_out
from rulebase.rules.findings.search import search_findings
from rulebase.rules.frames import code_columns
from rulebase.rules.groups import UnminedRows
from rulebase.rules.query import Query
from rulebase.state.snapshot import Settings
from rulebase.stats.circumstances import Circumstances

# Longer rules are made of so many items, those that lead most surely to the target by themselves.
_MOST_COMBINED = 32
_MOST_FINDINGS = 300


def predictors(reading: Reading, target: Label, ignore: list[Label], wanted: ListOptions) -> pl.DataFrame:
    batch, vocabulary = reading.transactions, reading.vocabulary
    if batch.is_weighted:
        batch = batch.take(written_out(batch.weights)).with_columns(weight=None)
    (item,) = vocabulary.codes([target])
    outcome = Outcome(vocabulary.shown[item], hold_all(batch.rows, [item], len(batch.labels)))
    if batch["customer"].count():
        units = customers_as_units(batch["customer"])
    else:
        units = copies_in_baskets(batch.rows, len(batch.labels), reading.options.repeats)
    query = Query.findings(consequent_has=target, antecedent_lacks=ignore, alpha=wanted.alpha, top=_MOST_FINDINGS)

    def search(rows: Ints, _: Outcome) -> Found:
        seen = batch.take(np.sort(rows))
        subject = UnminedRows(seen.counter, vocabulary, Settings(plan=reading.plan), Circumstances.of([seen.columns]))
        found = _findings(subject, query.but(max_antecedent=1))
        combined = {left for (left,) in list(found)[:_MOST_COMBINED]}
        others = [each for each in vocabulary.shown if each not in combined]
        return found | _findings(subject, query.but(antecedent_lacks=others, max_antecedent=wanted.max_antecedent))

    rules = short_list(search, partial(_matching, batch, vocabulary), [outcome], units, wanted, vocabulary.shown.dtype)
    sides = {f"{side}_codes": ragged(map(vocabulary.codes, rules[side])) for side in ("antecedent", "consequent")}
    return rules.with_columns(**code_columns(vocabulary, **sides))


def holders(sides: pl.Series, batch: Transactions, vocabulary: Vocabulary) -> Ragged:
    """For each itemset, the baskets that hold it."""
    sets, occur = coded_for(batch, sides, vocabulary)
    found = batch.counter.holders(take(sets, np.flatnonzero(occur)))
    return Ragged(found.offsets[offsets_of(occur)], found.values)


def _findings(subject: UnminedRows, query: Query) -> Found:
    rules = search_findings(subject, query).rules
    lefts = subject.vocabulary.column(rules.antecedents()).to_list()
    return dict(zip(map(tuple, lefts), rules["log_p_chance"].tolist(), strict=True))


def _matching(batch: Transactions, vocabulary: Vocabulary, rules: list[tuple[Label, ...]]) -> Words:
    found = batch.counter.holders(ragged(map(vocabulary.codes, rules)))
    matches = np.zeros((found.n, (batch.n + 63) // 64), np.uint64)
    np.bitwise_or.at(matches, (found.owners(), found.values >> 6), ONE << (found.values & 63).astype(np.uint64))
    return matches
