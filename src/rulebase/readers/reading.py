"""The steps from files or a table to transactions, in order."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from rulebase._core.errors import InputError, notices
from rulebase.data.spellings import as_integers, spelt_like, spelt_once
from rulebase.data.transactions import Source, Transactions, join
from rulebase.readers.file import File, name_of
from rulebase.readers.formats import Content, content_of
from rulebase.readers.iterables import read_iterable
from rulebase.readers.job import Job
from rulebase.readers.layouts import LAYOUTS, read_layout
from rulebase.readers.memory import as_content
from rulebase.readers.paths import expand_paths
from rulebase.readers.plan import LITERAL, Facts, Plan, wishes_of
from rulebase.readers.reshape import completed, one_row_per_id, with_groups, with_only, without_markers
from rulebase.readers.sniffing import settle
from rulebase.readers.table import Finished, listing

_ITEMS_SHOWN = 4


class Result(NamedTuple):
    transactions: Transactions
    facts: Facts | None


def read(data: Any, job: Job) -> Result:
    """The transactions, and the job's facts with what this data adds to them."""
    if job.partial:
        job = job.with_options(max_items=None)
    if paths := expand_paths(data):
        return _read_files(paths, job)
    with blaming(None):
        content = as_content(data, job)
        if content is None or isinstance(content, Transactions):
            return Result(_from_list(read_iterable(data) if content is None else content, job), job.facts)
        transactions, facts = _read_content(content, job, "The table")
    transactions = _in_known_terms(with_groups(transactions, job.options), job)
    transactions = completed(transactions, Plan(job.options, facts))
    if not job.quiet:
        announce("", Plan(job.options, facts), transactions, len(transactions.labels))
    return Result(transactions, _remembered(job.facts, facts))


def sniff(data: Any, plan: Plan) -> Plan:
    job, paths = Job(plan, quiet=True), expand_paths(data)
    # Edges and the order of day and month depend on all the rows. Everything else is settled by the first.
    head_only = not (wishes_of(plan.options) or plan.options.time)
    with blaming(name_of(paths[0]) if paths else None):
        content = content_of(File(paths[0], plan.options.encoding), job) if paths else as_content(data, job)
        if content is None or isinstance(content, Transactions):
            return plan
        return Plan(plan.options, _remembered(plan.facts, _read_content(content, job, None, head_only)[1]))


def _from_list(transactions: Transactions, job: Job) -> Transactions:
    if job.extra or (job.facts is None and (job.options.weight or job.options.group_column)):
        raise InputError(f"A list of transactions has no column {job.claimed[-1]!r}. Pass a table.")
    if transactions.n and job.facts is None and (job.options.item or job.options.columns or job.conditions):
        notices.warning("A list is read as one transaction a row. Options for columns need a table.")
    transactions = with_groups(without_markers(transactions, job.options.missing), job.options)
    return completed(_in_known_terms(transactions, job), job.plan)


def _in_known_terms(transactions: Transactions, job: Job) -> Transactions:
    return transactions if job.known is None else spelt_like(transactions, job.known)


def _read_files(paths: list[Path], job: Job) -> Result:
    parts, plans = [], []
    for path in paths:
        name = name_of(path)
        with blaming(name):
            part, facts = _read_content(content_of(File(path, job.options.encoding), job), job, name)
            job = job.with_facts(_remembered(job.facts, facts))
            part = _spelt_as_before(replace(part, sources=(Source(name, part.n),)), job)
            part = with_groups(part if facts.layout == "lines" else one_row_per_id(part, unite=False), job.options)
        parts.append(replace(part, sources=(Source(name, part.n, part.name_counts, part.group_counts),)))
        plans.append(Plan(job.options, facts))
        if len(parts) < len(paths):
            job = replace(job, known=_with_labels(job.known, part.labels))
    with blaming(listing(map(name_of, paths), 3)):
        transactions = completed(join(parts), plans[0])
    if not job.quiet:
        what = name_of(paths[0]) if len(paths) == 1 else f"{len(paths):,} files"
        announce(what, plans[0], transactions, len(transactions.labels))
    return Result(transactions, job.facts)


def _with_labels(known: pl.Series | None, labels: pl.Series) -> pl.Series:
    if known is None or known.is_empty():
        return labels
    return pl.concat([known, labels.cast(known.dtype)]).unique(maintain_order=True)


def _spelt_as_before(part: Transactions, job: Job) -> Transactions:
    """An item is the same however a file stores it: 7 as text or as a number, é as one character or two."""
    part = spelt_once(part)
    if job.known is not None and job.known.len():
        return spelt_like(part, job.known)
    if job.facts and job.facts.integers:
        return as_integers(part)
    return part if part.labels.dtype == pl.String else part.relabelled(part.labels.cast(pl.String))


def _remembered(before: Facts | None, now: Facts) -> Facts:
    """Later data may settle what the first left open, and nothing else."""
    if before is None:
        return now
    if not before.columns and before.layout == now.layout == "categorical":
        before = replace(before, columns=now.columns)
    return replace(before, cuts=now.cuts or before.cuts, time_format=before.time_format or now.time_format)


@contextmanager
def blaming(name: str | None) -> Iterator[None]:
    """Turn what goes wrong with a file, or with a table that has no name, into one message."""
    prefix = f"{name}: " if name else ""
    try:
        yield
    except InputError as error:
        raise InputError(f"{prefix}{error}") from None
    except OSError as error:
        raise InputError(f"{prefix}{error.strerror or error}.") from None
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{prefix}The {'file is damaged or' if name else 'table'} cannot be read: {cause}") from None


def _read_content(content: Content, job: Job, name: str | None, head_only: bool = False) -> tuple[Transactions, Facts]:
    """The transactions of one file or table, and the facts by which it was read."""
    if isinstance(content, Finished):
        transactions, facts = _from_finished(content, job), Facts(content.layout, content.kind, header=False)
    else:
        settled = settle(content, job)
        if head_only:
            head = settled.table.head
            settled = settled._replace(table=replace(settled.table, load=lambda names: head[names], index=None))
        transactions, facts = read_layout(settled, name)
    if facts.layout == "context" or job.plan.is_context:
        facts = replace(facts, layout="context") if job.facts is None else facts
        transactions = replace(transactions, declared=frozenset(transactions.labels))
    return transactions, replace(facts, integers=transactions.labels.dtype != pl.String)


def _from_finished(content: Finished, job: Job) -> Transactions:
    transactions, kind, layout = content
    wanted = [name for name in job.named if name not in job.options.columns]
    if job.plan.layout in ("lines", "categorical") or wanted:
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
    if facts.ignored:
        parts.append(f"without {listing(map(_column_in_words, facts.ignored), 3)}")
    if plan.options.weight:
        parts.append(f"weighted by {plan.options.weight}")
    if plan.options.where:
        parts.append(f"where {' and '.join(plan.options.where)}")
    found = f"{n_items:,} item{'s' * (n_items != 1)}"
    if first.n:
        items = first.rows.at(0)
        shown = [repr(first.labels[int(code)]) for code in items[:_ITEMS_SHOWN]]
        found += f"; the first transaction has {listing([*shown, *items[_ITEMS_SHOWN:]], _ITEMS_SHOWN) or 'none'}"
    notices.info(f"Read {what and f'{what} as '}{', '.join(parts)}: {found}.")


def _column_in_words(name: str) -> str:
    if name.startswith("Unnamed: ") and name[9:].isdecimal():
        return f"column {int(name[9:]) + 1}"
    return f"column {name}" if name.isdecimal() else name
