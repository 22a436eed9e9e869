"""The steps from files or a table to transactions, in order."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from rulebase._core.errors import InputError, notices
from rulebase.data.items import Vocabulary, commonest
from rulebase.data.spellings import as_integers, spelt_like, spelt_once
from rulebase.data.transactions import Source, Transactions, join
from rulebase.readers.file import File, name_of
from rulebase.readers.formats import arff
from rulebase.readers.formats.registry import Content, content_of
from rulebase.readers.iterables import read_iterable
from rulebase.readers.job import Job
from rulebase.readers.layouts import LAYOUTS
from rulebase.readers.layouts.prepare import prepare
from rulebase.readers.memory import as_content
from rulebase.readers.paths import expand_paths
from rulebase.readers.plan import LITERAL, Facts, Plan, wishes_of
from rulebase.readers.reshape import completed, one_row_per_id, with_groups, with_only, without_markers
from rulebase.readers.sniffing.settling import settle
from rulebase.readers.table import Finished, listing

_ITEMS_SHOWN = 4


class Reading(NamedTuple):
    """`plan` is the one to remember: it has what this data settled, and none of the options for this run alone."""

    transactions: Transactions
    plan: Plan

    @property
    def vocabulary(self) -> Vocabulary:
        batch = self.transactions
        return Vocabulary(batch.labels, commonest(batch.name_counts), commonest(batch.group_counts).get, self.plan)


def read(
    data: Any,
    plan: Plan,
    options: Mapping[str, Any] | None = None,
    *,
    known: pl.Series | None = None,
    extra: str | None = None,
    partial: bool = False,
    quiet: bool = False,
) -> Reading:
    """The transactions in `data`, which is sniffed first if the plan is not settled.

    `options` hold for this run only. Items come in the kind and spelling of the `known` ones. The column `extra`
    holds no items, but goes to `Transactions.extra`. With `partial`, a table may lack columns that the plan names.
    """
    run = plan.for_run(options) if options else plan
    job = Job(run.without("max_items") if partial else run, known, extra, partial)
    paths, parts, found = expand_paths(data), list[Transactions](), list[Facts]()
    for source in paths or [data]:
        if parts:
            job = replace(job, known=_with_labels(job.known, parts[-1].labels))
        name = name_of(source) if paths else None
        with blaming(name):
            part, facts = _read_content(source, job, name)
            if facts:
                found.append(facts)
                job = job.with_facts(_remembered(job.facts, facts))
            parts.append(_as_part(part, job, name, facts))
    with blaming(files_in_words(paths)):
        transactions = completed(join(parts), job.plan)
    if found and not quiet:
        announce(files_in_words(paths), Plan(job.options, found[0]), transactions, len(transactions.labels))
    # A run in another layout settles nothing for later ones.
    is_alike = found and (plan.facts is None or job.plan.layout == plan.layout)
    return Reading(transactions, Plan(plan.options, job.facts) if is_alike else plan)


def sniff(data: Any, plan: Plan) -> Plan:
    """The plan with the facts that the first file or table in `data` settles. A list settles none."""
    job, paths = Job(plan), expand_paths(data)
    # Edges and the order of day and month depend on all the rows. All else that text shows is in its first.
    if paths and not (wishes_of(plan.options) or plan.options.time):
        with blaming(name_of(paths[0])):
            if isinstance(content := opened(paths[0], job), File):
                return Plan(plan.options, _remembered(plan.facts, settle(content, job).facts))
    return read(paths[0] if paths else data, plan, quiet=True).plan


def opened(source: Any, job: Job) -> Content | Transactions | None:
    """What a file or an object holds. None leaves it to be iterated."""
    return content_of(File(source, job.options.encoding), job) if isinstance(source, Path) else as_content(source, job)


def _as_part(part: Transactions, job: Job, name: str | None, own: Facts | None) -> Transactions:
    """An item is the same however a file stores it: 7 as text or as a number, é as one character or two."""
    if name:
        part = spelt_once(replace(part, sources=(Source(name, part.n),)))
    if job.known is not None and job.known.len():
        part = spelt_like(part, job.known, is_typed=own is not None and own.kind == arff.KIND)
    elif name and job.facts and job.facts.integers:
        part = as_integers(part)
    elif name and part.labels.dtype != pl.String:
        part = part.relabelled(part.labels.cast(pl.String))
    part = with_groups(part if job.plan.layout == "lines" else one_row_per_id(part, unite=False), job.options)
    return replace(part, sources=(Source(name, part.n, part.name_counts, part.group_counts),)) if name else part


def _with_labels(known: pl.Series | None, labels: pl.Series) -> pl.Series:
    if known is None or known.is_empty():
        return labels
    return pl.concat([known, labels.cast(known.dtype)]).unique(maintain_order=True)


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


def _read_content(source: Any, job: Job, name: str | None) -> tuple[Transactions, Facts | None]:
    """The transactions of one file or object, and the facts by which it was read. A list has none."""
    content = opened(source, job)
    if content is None or isinstance(content, Transactions):
        if job.extra or (job.facts is None and (job.options.weight or job.options.group_column)):
            raise InputError(f"A list of transactions has no column {job.claimed[-1]!r}. Pass a table.")
        transactions = read_iterable(source) if content is None else content
        if transactions.n and job.facts is None and job.named:
            notices.warning("A list is read as one transaction a row. Options for columns need a table.")
        return without_markers(transactions, job.options.missing), None
    if isinstance(content, Finished):
        layout = "context" if job.plan.is_context else content.layout
        transactions, facts = _from_finished(content, job), Facts(layout, content.kind, header=False)
    else:
        prepared = prepare(settle(content, job), name or "The table")
        transactions, facts = LAYOUTS[prepared.facts.layout].read(prepared), prepared.facts
    if facts.layout == "context" or job.plan.is_context:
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


def files_in_words(paths: list[Path] | None) -> str:
    return "" if not paths else name_of(paths[0]) if len(paths) == 1 else f"{len(paths):,} files"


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
    if facts.ignored:
        parts.append(f"without {listing(map(_column_in_words, facts.ignored))}")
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
