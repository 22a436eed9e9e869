"""All of the guessing. The few readings that the first rows allow are judged by what they yield, and one is taken
only if it clearly wins. Otherwise the message gives the options for the best of them, in their order.
"""

from dataclasses import replace
from typing import Any

from rulebase._core.errors import InputError
from rulebase._core.spelling import all_spelt, spelt
from rulebase.readers.file import File
from rulebase.readers.formats.delimited import Text
from rulebase.readers.grid import Block, Grid
from rulebase.readers.job import Job
from rulebase.readers.layouts import LAYOUTS
from rulebase.readers.layouts.prepare import Settled
from rulebase.readers.plan import Facts
from rulebase.readers.sniffing import headers
from rulebase.readers.sniffing.candidates import REST, candidates_of
from rulebase.readers.sniffing.cells import is_unnamed
from rulebase.readers.sniffing.doubts import CLEAR_LEAD, REAL, RULED_OUT
from rulebase.readers.sniffing.later import (
    as_before,
    check_baskets_as_before,
    check_fits_lists,
    for_partial,
    later_baskets,
)
from rulebase.readers.sniffing.samples import Candidate, Sample, samples_of
from rulebase.readers.sniffing.separators import separators
from rulebase.readers.table import Table, listing
from rulebase.readers.values import NO

_MOST_ADVISED = 3
_FITTING = {
    "item": ("lines", "baskets"),
    "item_separator": ("lines", "baskets"),
    "name": ("lines",),
    "bins": ("categorical",),
    "scale": ("categorical",),
    "columns": ("baskets", "one-hot", "categorical", "context"),
}


def settle(content: File | Grid | Table, job: Job) -> Settled:
    """How to read one file or table. With facts, the layout stands, and only the place of its cells is looked for."""
    if job.facts and job.plan.is_context and not job.facts.columns:
        # A context's own file says nothing about the layout of a table that is added to it.
        job = job.with_facts(None)
    samples = _samples(content, job)
    if job.partial:
        job = for_partial(samples[0], job)
        samples = [replace(sample, job=job) for sample in samples]
    if (group := job.options.group_column) and not samples[0].names.get(group):
        raise InputError(f"{spelt('group', group)} names no file, and none of: {listing(samples[0].names.all)}.")
    layout = job.plan.layout or ("categorical" if job.options.bins or job.options.scale else None)
    _check_options(job, layout)
    if job.facts and layout != "baskets":
        winner, items = as_before(samples[0])
    else:
        ranking = _ranked(samples, job, layout)
        if job.facts:
            check_baskets_as_before(ranking[0], job.facts)
        elif len(close := _close(ranking)) > 1 or close[0].asks:
            raise _ambiguous(close if len(close) > 1 else _close(ranking, RULED_OUT))
        check_fits_lists(ranking[0], job)
        winner, items = ranking[0], {name: name for name in ranking[0].columns}
    _check_options(job, winner.layout)
    if not items:
        raise InputError(f"No column is left to hold items. The columns are: {listing(winner.sample.names.all)}.")
    facts = _facts(winner, items, job)
    return Settled(_table(winner, facts), job, facts, items)


def plain_table(content: File | Grid | Table, job: Job) -> Table | None:
    """The table, unless it clearly holds baskets or lines."""
    if job.options.item or job.options.layout in ("baskets", "lines", "context"):
        return None
    ranking = _ranked(_samples(content, job), job, job.options.layout)
    for candidate in ranking:
        if candidate.layout in ("categorical", "one-hot") and candidate.doubt < ranking[0].doubt + CLEAR_LEAD:
            return _table(candidate, _facts(candidate, {}, job))
    return None


def _samples(content: File | Grid | Table, job: Job) -> list[Sample]:
    if isinstance(content, Table):
        samples = [Sample(content, job)]
    elif isinstance(content, Grid):
        samples = list(samples_of(content, job))
    else:
        samples, errors = [], []
        for mark, doubt in separators(content, job).items():
            try:
                samples += samples_of(Text(content, mark), job, doubt)
            except InputError as error:
                errors.append(error)
        if not samples:
            raise errors[0]
    samples.sort(key=lambda sample: sample.doubt)
    names = samples[0].names.all
    if not names and samples[0].has_header:
        raise InputError("The table has no columns.")
    if patterns := [name for name in names if name.startswith("^") and name.endswith("$")]:
        raise InputError(f"Polars takes the column name {patterns[0]!r} for a pattern. Rename the column.")
    return samples


def _ranked(samples: list[Sample], job: Job, layout: str | None) -> list[Candidate]:
    found: list[Candidate] = []
    for sample in samples:
        # A reading only adds to the doubt about its sample, so most samples need not be looked at.
        if found and sample.doubt - REAL * bool(job.facts) >= min(each.doubt for each in found) + CLEAR_LEAD:
            break
        if sample.has_header and layout is None and not job.options.item and _is_empty(sample):
            raise InputError(f"There are no rows to tell the layout by. Name it with {spelt('layout')}.")
        found += later_baskets(sample, job.facts) if job.facts else candidates_of(sample, layout)
    if not found:
        lacking = [spelt(option) for option in ("transaction", "item") if not getattr(job.options, option)]
        columns = f"The columns are: {listing(samples[0].names.all)}."
        if layout not in (None, "lines") or not lacking:
            raise InputError(f"This cannot be read as {LAYOUTS[layout or 'lines'].description}. {columns}")
        raise InputError(f"One line per item needs {' and '.join(lacking)} too. {columns}")
    return sorted(found, key=lambda each: each.doubt)


def _is_empty(sample: Sample) -> bool:
    if isinstance(sample.source, Table):
        return sample.source.head.is_empty() and not any(kind.is_nested() for kind in sample.source.head.dtypes)
    return not sample.rows


def _close(ranking: list[Candidate], margin: float = CLEAR_LEAD) -> list[Candidate]:
    """The best reading, and those near it that would give other transactions."""
    close: list[Candidate] = []
    yields = []
    for candidate in ranking:
        if candidate.doubt < ranking[0].doubt + margin and (own := list(map(set, candidate.baskets))) not in yields:
            close.append(candidate)
            yields.append(own)
    return close


def _ambiguous(close: list[Candidate]) -> InputError:
    sentences = []
    for candidate in close[:_MOST_ADVISED]:
        what = LAYOUTS[candidate.layout].description
        if "bins" in candidate.choices:
            what += " with ranges in place of its many numbers"
        elif example := next(filter(None, candidate.baskets), None):
            what += f", starting with {listing(map(repr, dict.fromkeys(example)), _MOST_ADVISED)}"
        sentences.append(f"{all_spelt(**_advice(candidate, close))} for {what}")
    sample = close[0].sample
    columns = f" The columns are: {listing(sample.names.all)}." if sample.has_header else ""
    return InputError(f"This can be read in more than one way. Pass {'; or '.join(sentences)}.{columns}")


def _advice(candidate: Candidate, close: list[Candidate]) -> dict[str, Any]:
    """The options in which a reading differs from the others."""
    advice = {
        option: value
        for option, value in candidate.sample.choices.items()
        if any(other.sample.choices[option] != value for other in close)
    }
    if not candidate.sample.has_header and candidate.layout != "baskets":
        advice["header"] = False
    is_shared = all(other.choices == candidate.choices for other in close)
    return advice if advice and is_shared and not candidate.asks else {**candidate.choices, **advice}


def _check_options(job: Job, layout: str | None) -> None:
    for option, layouts in _FITTING.items():
        if layout and getattr(job.options, option) and layout not in layouts:
            raise InputError(f"{spelt(option)} goes with the layout {' or '.join(layouts)}, not {layout}.")
    if layout not in (None, "lines") and job.options.group_column:
        raise InputError(
            f"A column for {spelt('group')} needs one line per item. For other data, give a file with two columns, "
            "item and group, or in Python a mapping."
        )


def _facts(winner: Candidate, items: dict[str, str], job: Job) -> Facts:
    sample, source = winner.sample, winner.sample.source
    names = sample.names.all if winner.n_single is None else sample.names.all[: winner.n_single]
    used = {*items, *winner.key, *map(sample.names.get, job.named)}
    is_echo = (
        winner.layout in ("one-hot", "context")
        and isinstance(source, Block)
        and headers.echoes(source.names, sample.rows)
    )
    return Facts(
        layout=winner.layout,
        kind=source.grid.kind if isinstance(source, Block) else source.kind,
        separator=source.grid.separator if isinstance(source, Block) else None,
        header=sample.has_header,
        key=tuple(winner.key or job.key),
        columns=tuple(items.values()) if sample.has_header or winner.layout != "baskets" else (),
        ignored=tuple(
            name
            for name in (names if winner.layout != "lines" else ())
            if name not in used and not (is_unnamed(name) and not sample.column(name).counts)
        ),
        packing=winner.packing,
        padded=winner.layout == "baskets" and sample.unpadded is not None,
        echoes=is_echo or bool(job.facts and job.facts.echoes),
        cuts=job.plan.cuts,
        time_format=job.facts.time_format if job.facts else None,
    )


def _table(winner: Candidate, facts: Facts) -> Table:
    sample, block = winner.sample, winner.sample.source
    if isinstance(block, Table):
        return replace(block, index=None) if winner.layout == "lines" else block
    if facts.padded and sample.unpadded:
        block = block._replace(grid=sample.unpadded)
    if winner.n_single is not None:
        names = block.names if block.has_header else [*block.names[: winner.n_single], REST]
        return block._replace(names=names).ragged_table()
    # Where an empty cell is how the table says no, a row of them is a transaction, unless rows have labels.
    counts_empty = facts.layout in ("one-hot", "context") and not any(
        (NO & {cell.lower() for cell in column.counts}) if column.name in winner.columns else column.is_distinct
        for column in map(sample.column, block.names)
    )
    return block._replace(has_header=block.has_header and not facts.echoes).table(facts.layout == "lines", counts_empty)
