"""The steps from files or a table to transactions, in order."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence, ValuesView
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain, islice, pairwise
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from rulebase._core.messages import InputError, counted, listing, notices, spelt
from rulebase._core.threads import in_pieces
from rulebase.data.identity import DIFFERENT, DoubtfulIdError, distinct, without_ids
from rulebase.data.items import Label, Vocabulary, continued
from rulebase.data.sources import Source
from rulebase.data.spellings import as_integers, spelt_like, spelt_once
from rulebase.data.transactions import VOTE_MARK, Transactions, join
from rulebase.data.votes import vocabulary_of
from rulebase.readers.addresses import Origin
from rulebase.readers.conditions import with_hashed_ids
from rulebase.readers.exports import refuse_exported_copies
from rulebase.readers.facts import LITERAL, Facts
from rulebase.readers.file import blaming, files_in_words, fingerprint, name_of
from rulebase.readers.formats import arff, database
from rulebase.readers.formats.registry import Piece, content_of
from rulebase.readers.iterables import read_iterable
from rulebase.readers.job import Job
from rulebase.readers.layouts import LAYOUTS
from rulebase.readers.layouts.joining import JoinedFiles
from rulebase.readers.layouts.prepare import prepare
from rulebase.readers.memory import is_table
from rulebase.readers.options import SIEVES, Options
from rulebase.readers.paths import expand_paths
from rulebase.readers.plan import Plan
from rulebase.readers.reshape import say_left_out, sieved, with_only, without_markers
from rulebase.readers.sniffing.restarts import checked_ids
from rulebase.readers.sniffing.roles import with_roles
from rulebase.readers.sniffing.settling import settle
from rulebase.readers.table import Finished

SOME_LACK_IDS = "Some of the data has transaction ids and some has none. Add them separately."
_ITEMS_SHOWN = 4
_ROLES_IN_WORDS = {
    "name": "names from",
    "customer": "customers from",
    "time": "times from",
    "within": "within",
    "value": "values from",
}


class Reading(NamedTuple):
    """`plan` is the one to remember: it has what this data settled, and none of the options for this run alone.

    `options` are those of this run. A row's `source` is a position among the `files`, whose rows lie together.
    `declared` are the items that a formal context lists, whether or not a row holds them. Of several `files`, each
    that shares no transaction with another has one of the `fingerprints`.
    """

    transactions: Transactions
    plan: Plan
    options: Options = Options()
    files: Sequence[Origin] = ()
    declared: frozenset[Label] = frozenset()
    fingerprints: Mapping[int, str] = {}

    @property
    def vocabulary(self) -> Vocabulary:
        return vocabulary_of(self.transactions, self.options.catalogues, self.plan)

    def by_file(self) -> list[Transactions]:
        if not self.files:
            return []
        bounds = np.searchsorted(self.transactions["source"].to_numpy(), np.arange(len(self.files) + 1)).tolist()
        return [self.transactions.between(start, stop) for start, stop in pairwise(bounds)]

    def sources(self) -> list[Source]:
        """What a model keeps of each file, to know it again."""

        def source_of(number: int, _: int) -> Source:
            source = Source.of(self.files[number], sieved(rows[number], self.options))
            return source._replace(clues=(*source.clues, clues[number])) if number in clues else source

        if not (rows := self.by_file()):
            return []
        clues = clues_from(self.fingerprints, self.options)
        return in_pieces(source_of, len(rows), 1)


def fingerprints_of(paths: Sequence[Origin]) -> dict[int, str]:
    """By each file's number. A file that comes alone is always read, and needs none."""
    return {number: own for number, path in enumerate(paths) if len(paths) > 1 and (own := fingerprint(path))}


def clues_from(fingerprints: Mapping[int, str], options: Options) -> dict[int, str]:
    """Other options read a file otherwise, so they belong to its clue. With a catalogue they are long."""
    how = hashlib.sha256(json.dumps(Plan(options).to_json()).encode()).hexdigest()[:12] if fingerprints else ""
    return {number: own + how for number, own in fingerprints.items()}


def read(
    data: Any,
    plan: Plan,
    options: Mapping[str, Any] | None = None,
    *,
    known: pl.Series | None = None,
    extra: str | None = None,
    partial: bool = False,
    is_piece: bool = False,
    latest: int | None = None,
) -> Reading:
    """The transactions in `data`, which is sniffed first if the plan is not settled.

    `options` hold for this run only. Items come in the kind and spelling of the `known` ones. The column `extra`
    holds no items, but goes to the transactions' column of that name. With `partial`, a table may lack columns that the
    plan names. If the data `is_piece` of more, the caller says how it was read, and does what needs whole transactions.
    `latest` is the model's latest time for a query, in microseconds since 1970.
    """
    run = plan.for_run(options) if options else plan
    job = Job(run.options.without(*SIEVES) if partial else run.options, run.facts, known, extra, partial, latest)
    paths = [data.origin] if isinstance(data, Piece) else expand_paths(data) or []
    remembered = [] if known is None else Job(plan.options, plan.facts).named
    # The fingerprints come first, since a file may grow while it is read.
    batch = _Batch(job, paths, remembered, fingerprints_of(paths))
    batch.read_all([data] if isinstance(data, Piece) else paths or chunks_of(data))
    job, found, declared = batch.job, batch.found, batch.declared
    if paths:
        refuse_exported_copies(list(zip(map(name_of, paths), found, strict=True)), plan.facts if is_piece else None)
    with blaming(files_in_words(paths)):
        transactions = batch.joined()
    if not is_piece or transactions.ids is None:
        whole = without_ids(transactions) if job.options.repeats == DIFFERENT else transactions
        transactions = sieved(whole, job.options)
        say_left_out(whole.n - transactions.n, whole.n, job.options, is_first_data=known is None and not is_piece)
    is_declared = transactions.labels.is_in(list(declared)).to_numpy() if declared else False
    transactions = with_only(transactions, (transactions.counter.item_counts > 0) | is_declared)
    for kind in job.options.catalogues_beyond(plan.options) if options else ():
        transactions = _with_catalogue(kind, Reading(transactions, plan, job.options))
    used = hiding_customers(Plan(job.options, job.facts)).options
    if found and not is_piece:
        announce(files_in_words(paths), Plan(used, found[0]), transactions, len(transactions.labels))
    # A run in another layout settles nothing for later ones.
    is_alike = found and (plan.facts is None or job.layout == plan.layout)
    settled = hiding_customers(Plan(plan.options, job.facts)) if is_alike else plan
    return Reading(transactions, settled, used, paths, frozenset(declared), batch.fingerprints)


def hiding_customers(plan: Plan) -> Plan:
    """The plan to remember, whose conditions show no customer's id."""
    for customer in plan.options.columns_for("customer") or plan.guessed_for("customer"):
        plan = plan.updated(where=[with_hashed_ids(text, customer) for text in plan.options.where])
    return plan


@dataclass
class _Batch:
    """Files or chunks, each read by the facts and in the spelling that those before it have settled."""

    job: Job
    paths: Sequence[Origin]
    remembered: Sequence[str]  # the columns that the model's own options name
    fingerprints: dict[int, str]
    parts: list[Transactions] = field(default_factory=list)
    found: list[Facts] = field(default_factory=list)  # for each file or table
    declared: set[Label] = field(default_factory=set)

    def read_all(self, sources: Iterable[Any]) -> None:
        n_read = n_tried = 0
        for number, source in enumerate(sources):
            if number < n_read:
                continue
            facts = self._read(source, number)
            if number >= n_tried and (joined := JoinedFiles.after(self.paths[number:], facts, self.job)):
                n_tried = number + 1 + joined.n
                with suppress(InputError):
                    self._read(Piece(source, 0, joined.file), number + 1, joined)
                    n_read = n_tried

    def _read(self, source: Any, number: int, joined: JoinedFiles | None = None) -> Facts | None:
        job, n = self.job, joined.n if joined else 1
        if self.parts:
            labels = self.parts[-1].labels
            job = replace(job, known=labels if job.known is None else continued(job.known, labels)[0])
        name = files_in_words(self.paths[number : number + n])
        with blaming(name):
            part, facts = _read_content(source, job, name, joined)
            if facts:
                job = replace(job, facts=_remembered(job.facts, facts))
            elif part.n or job.extra:
                _refuse_columns(job, self.remembered)
            if name:
                part = joined.parted(part, number, job.known) if joined else part.with_columns(source=number)
            part = _spelt_alike(part, job, name, facts)
            self.parts.append(_distinct_within(part, job, is_whole=bool(name)))
        self.job = job
        self.found += [facts] * n if facts else []
        if facts and "context" in (facts.layout, job.layout):
            self.declared.update(part.labels)
        return facts

    def joined(self) -> Transactions:
        """One row for each transaction of all files or chunks."""
        job, whole = self.job, join(self.parts)
        if len(self.parts) < 2 or (ids := whole.ids) is None:
            return whole
        if not (self.paths or job.key or ids.drop_nulls().n_unique() == whole.n):
            return without_ids(whole)  # The chunks' indexes only count their rows.
        if ids.has_nulls():
            raise InputError(SOME_LACK_IDS)
        united, _, owners = distinct(whole, job.options.repeats, are_lines=not self.paths and job.layout == "lines")
        for number in whole["source"].filter(np.bincount(owners)[owners] > 1).unique():
            self.fingerprints.pop(number, None)
        return united


def chunks_of(data: Any) -> Iterable[Any]:
    """The frames of an iterable of frames, which are one table, or else just the data."""
    if isinstance(data, Iterator):
        first = list(islice(data, 1))
        return chain(first, data) if first and is_table(first[0]) else [chain(first, data)]
    is_plain = isinstance(data, list | tuple | ValuesView)
    return data if is_plain and is_table(next(iter(data), None)) else [data]


def _refuse_columns(job: Job, remembered: Sequence[str]) -> None:
    """For a list, which a model of tables takes too. An empty one may have any options, which are for later tables."""
    if named := [name for name in job.named if name not in remembered]:
        raise InputError(f"A list of transactions has no column {named[0]!r}. Pass a table, or leave that option out.")


def _distinct_within(part: Transactions, job: Job, is_whole: bool) -> Transactions:
    """One row for each transaction of a file or a chunk."""
    is_lines, answer = job.layout == "lines", job.options.repeats
    if part.ids is not None and (is_lines or answer != DIFFERENT):
        try:
            part = distinct(part, answer, are_lines=is_lines).transactions
        except DoubtfulIdError as doubt:
            advice = f"If each row holds one item of a transaction, name its column with {spelt('item')}."
            raise InputError(
                f"{doubt.cause} {advice} If each is a transaction, pass {spelt('repeats', DIFFERENT)}."
            ) from None
    return without_ids(part) if answer == DIFFERENT and (is_whole or not is_lines) else part


def _with_catalogue(kind: str, reading: Reading) -> Transactions:
    """A catalogue that is not remembered lives on in the votes of the transactions that it was given for."""
    batch = reading.transactions
    votes = batch.labels.cast(pl.String) + VOTE_MARK + pl.Series(reading.vocabulary.texts(kind), dtype=pl.String)
    return batch.with_columns(**{kind: Transactions.from_codes(*batch.rows, votes).as_lists()})


def _spelt_alike(part: Transactions, job: Job, name: str | None, own: Facts | None) -> Transactions:
    """An item is the same however a file stores it: 7 as text or as a number, é as one character or two."""
    if name:
        part = spelt_once(part)
    if job.known is not None and job.known.len():
        return spelt_like(part, job.known, is_typed=own is not None and own.kind == arff.KIND)
    if name and job.facts and job.facts.integers:
        return as_integers(part)
    return part.relabelled(part.labels.cast(pl.String)) if name and part.labels.dtype != pl.String else part


def _remembered(before: Facts | None, now: Facts) -> Facts:
    """Later data may settle what the first left open, and nothing else."""
    if before is None:
        return now
    if not before.columns and before.layout == now.layout == "categorical":
        before = replace(before, columns=now.columns)
    return replace(before, cuts=now.cuts or before.cuts, time_format=before.time_format or now.time_format)


def _read_content(source: Any, job: Job, name: str, joined: JoinedFiles | None) -> tuple[Transactions, Facts | None]:
    """The transactions of one file or object, and the facts by which it was read. A list has none."""
    content = content_of(source, job)
    if content is None or isinstance(content, Transactions):
        transactions = read_iterable(source) if content is None else content
        return without_markers(transactions, job.options.missing), None
    if isinstance(content, Finished):
        layout = "context" if job.layout == "context" else content.layout
        transactions, facts = _from_finished(content, job), Facts(layout, content.kind, header=False)
    else:
        settled = with_roles(settle(content, job))
        prepared = prepare(joined.checked(settled) if joined else settled, name or "The table")
        transactions, facts = LAYOUTS[prepared.facts.layout].read(prepared), prepared.facts
        if facts.layout == "lines":
            transactions = transactions.with_columns(id=checked_ids(settled, transactions["id"]))
        if facts.kind in database.KINDS:
            transactions = database.open_ended(transactions, facts, job)
    return transactions, replace(facts, integers=transactions.labels.dtype != pl.String)


def _from_finished(content: Finished, job: Job) -> Transactions:
    transactions, kind, layout = content
    wanted = [name for name in job.named if name not in job.options.columns]
    if job.layout in ("lines", "categorical") or wanted:
        raise InputError(
            f"This is {kind}, {LAYOUTS[layout].description}, but the options or the earlier data call for a table "
            f"with the columns {listing(wanted or job.expected or ['named in a header'])}."
        )
    if job.options.columns:
        labels = transactions.labels.cast(pl.String)
        if layout != "baskets" and not job.partial and (lacking := set(job.options.columns).difference(labels)):
            raise InputError(f"There is no column {min(lacking)!r}. The columns are: {listing(labels)}.")
        transactions = with_only(transactions, labels.is_in(job.options.columns).to_numpy())
    return without_markers(transactions, job.options.missing)


def announce(what: str, plan: Plan, first: Transactions, n_items: int) -> None:
    """Say how data was read, with the first transaction of `first`, so that a wrong reading is plain at once."""
    facts = plan.facts
    if facts is None:
        return
    parts = [facts.kind, LAYOUTS[facts.layout].description]
    if facts.key:
        parts.append(f"transactions by {' and '.join(facts.key)}")
    if facts.columns:
        parts.append(f"items from {listing(facts.columns, 3)}")
    if facts.packing and facts.packing != LITERAL:
        parts.append(f"split at {facts.packing!r}")
    if cut := [cut.column for cut in facts.cuts if cut.kind != "levels"]:
        parts.append(f"ranges for {listing(cut, 3)}")
    for role, words in _ROLES_IN_WORDS.items():
        if columns := plan.options.columns_for(role) or plan.guessed_for(role):
            parts.append(f"{words} {(' * ' if role == 'value' else ' and ').join(columns)}")
    if facts.ignored:
        parts.append(f"without {listing(map(_column_in_words, facts.ignored))}")
    if plan.options.weight or first.is_weighted:
        parts.append(f"weighted by {plan.options.weight or 'the weights of its rows'}")
    if plan.options.where:
        parts.append(f"where {' and '.join(plan.options.where)}")
    found = counted(n_items, "item")
    if first.n:
        items = first.rows.at(0)
        shown = [repr(first.labels[int(code)]) for code in items[:_ITEMS_SHOWN]]
        found += f"; the first transaction has {listing([*shown, *items[_ITEMS_SHOWN:]], _ITEMS_SHOWN) or 'none'}"
    notices.info(f"Read {what and f'{what} as '}{', '.join(parts)}: {found}.")


def _column_in_words(name: str) -> str:
    if name.startswith("Unnamed: ") and name[9:].isdecimal():
        return f"column {int(name[9:]) + 1}"
    return f"column {name}" if name.isdecimal() else name
