"""From the winning reading to the facts that a model remembers, and the table that a layout reads."""

from dataclasses import replace
from typing import Any

from rulebase._core.messages import InputError, listing, spelt
from rulebase.readers.facts import Facts
from rulebase.readers.file import DataFile
from rulebase.readers.formats.delimited import Text
from rulebase.readers.formats.registry import content_of
from rulebase.readers.grid import Grid, Region
from rulebase.readers.job import Job
from rulebase.readers.layouts.prepare import Settled
from rulebase.readers.options import fold
from rulebase.readers.sniffing import headers
from rulebase.readers.sniffing.candidates import REST
from rulebase.readers.sniffing.doubts import CLEAR_LEAD
from rulebase.readers.sniffing.later import as_before, baskets_as_before, check_like_earlier_baskets, for_partial
from rulebase.readers.sniffing.ranking import clear_winner, ranked
from rulebase.readers.sniffing.samples import Candidate, RowSample, samples_of
from rulebase.readers.sniffing.separators import separators, without_double_colons
from rulebase.readers.table import Table, is_unnamed
from rulebase.readers.values import NO

_FITTING = {
    "item": ("lines", "baskets"),
    "item_separator": ("lines", "baskets"),
    "value": ("lines",),
    "bins": ("categorical",),
    "scale": ("categorical",),
    "columns": ("baskets", "one-hot", "categorical", "context"),
}


def settle(content: DataFile | Grid | Table, job: Job) -> Settled:
    """How to read one file or table. With facts, the layout stands, and only the place of its cells is looked for."""
    if job.facts and job.layout == "context" and not job.facts.columns:
        # A context's own file says nothing about the layout of a table that is added to it.
        job = replace(job, facts=None)
    samples = _samples(content, job)
    if job.facts and job.options.ignore:
        # A later file may lack a column that the first had to leave out.
        job = job.with_options(ignore=tuple(filter(samples[0].names.get, job.options.ignore)))
    if job.partial:
        job = for_partial(samples[0], job)
    samples = [replace(sample, job=job) for sample in samples]
    for option in ("name", "group"):
        if isinstance(given := getattr(job.options, option), str) and not samples[0].names.get(given):
            raise InputError(f"{spelt(option, given)} names no file, and none of: {listing(samples[0].names.all)}.")
    layout = job.layout or ("categorical" if job.options.bins or job.options.scale else None)
    _check_options(job, layout)
    if job.facts and layout != "baskets":
        winner, items = as_before(samples[0])
    else:
        ranking = ranked(samples, job, layout)
        check_like_earlier_baskets(ranking[0], job)
        winner = clear_winner(baskets_as_before(ranking, job.facts) if job.facts else ranking)
        items = {name: name for name in winner.columns}
    _check_options(job, winner.layout)
    if not items:
        raise InputError(f"No column is left to hold items. The columns are: {listing(winner.sample.names.all)}.")
    if "bins" in winner.choices:
        job = job.with_options(bins=(str(winner.choices["bins"]),))
    facts = _facts(winner, items, job)
    return Settled(_table(winner, facts), job, facts, items)


def plain_table(source: Any, job: Job) -> Table | None:
    """The table in a file or an object, unless it clearly holds baskets or lines."""
    content = content_of(source, job)
    is_no_table = job.options.item or job.options.layout in ("baskets", "lines", "context")
    if is_no_table or not isinstance(content, DataFile | Grid | Table):
        return None
    ranking = ranked(_samples(content, job), job, job.options.layout)
    for candidate in ranking:
        if candidate.layout in ("categorical", "one-hot") and candidate.doubt < ranking[0].doubt + CLEAR_LEAD:
            return _table(candidate, _facts(candidate, {}, job))
    return None


def _samples(content: DataFile | Grid | Table, job: Job) -> list[RowSample]:
    if isinstance(content, Table):
        samples = [RowSample(content, job)]
    elif isinstance(content, Grid):
        samples = list(samples_of(content, job))
    else:
        content, samples, errors = without_double_colons(content), [], []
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


def _check_options(job: Job, layout: str | None) -> None:
    for option, layouts in _FITTING.items():
        if layout and getattr(job.options, option) and layout not in layouts:
            raise InputError(f"{spelt(option)} goes with the layout {' or '.join(layouts)}, not {layout}.")
    for option in ("name", "group"):
        if layout not in (None, "lines", "baskets") and job.options.columns_for(option):
            raise InputError(
                f"A column for {spelt(option)} needs one line per item. For other data, give a file of products, "
                "or in Python a mapping."
            )


def _facts(winner: Candidate, items: dict[str, str], job: Job) -> Facts:
    sample, source = winner.sample, winner.sample.source
    names = sample.names.all if winner.n_single is None else sample.names.all[: winner.n_single]
    guessed = (("name", winner.choices["name"]),) if "name" in winner.choices else ()
    named = (sample.names.get(name) for name in job.named if name not in job.options.ignore)
    used = {*items, *winner.key, *named, winner.choices.get("name")}
    is_echo = (
        winner.layout in ("one-hot", "context")
        and isinstance(source, Region)
        and headers.echoes(source.names, sample.rows)
    )
    ignored = [
        name
        for name in (names if winner.layout != "lines" else ())
        if name not in used and not (is_unnamed(name) and not sample.column(name).counts)
    ]
    key = tuple(winner.key or job.key)
    objects = sample.column(names[0]) if winner.layout == "context" and ignored[:1] == names[:1] else None
    if objects and not (key or job.facts) and objects.is_distinct and not objects.is_numbers:
        key = (ignored.pop(0),)  # The objects of a context have their names in a first column of text.
    numbered = [column for name in key if (column := sample.column(sample.names.find(name))).form == "#"]
    floats = [column for column in numbered if all(cell.endswith(".0") for cell in column.counts)]
    # Only the first file settles how ids and labels are written.
    first = job.facts or Facts(
        whole_keys=tuple(fold(column.name) for column in numbered if column not in floats),
        float_keys=tuple(fold(column.name) for column in floats),
        label_forms=tuple({sample.column(name).form: None for name in ignored if winner.layout == "baskets"}),
    )
    return replace(
        first,
        layout=winner.layout,
        kind=source.kind,
        separator=source.grid.separator if isinstance(source, Region) else None,
        header=sample.has_header,
        key=key,
        columns=tuple(items.values()) if sample.has_header or winner.layout != "baskets" else (),
        ignored=tuple(ignored),
        packing=winner.packing,
        padded=winner.layout == "baskets" and sample.is_padded,
        echoes=is_echo or first.echoes,
        guessed=first.guessed + guessed,
    )


def _table(winner: Candidate, facts: Facts) -> Table:
    sample, region = winner.sample, winner.sample.source
    if isinstance(region, Table):
        return replace(region, index=None) if winner.layout == "lines" else region
    if facts.padded:
        region = region._replace(grid=region.grid.unpadded())
    if winner.n_single is not None:
        names = region.names if region.has_header else [*region.names[: winner.n_single], REST]
        return region._replace(names=names).ragged_table()
    # Where an empty cell is how the table says no, a row of them is a transaction, unless rows have labels.
    is_ticked = facts.layout in ("one-hot", "context") and not sample.is_padded
    counts_empty = is_ticked and not any(
        (NO & {cell.lower() for cell in column.counts}) if column.name in winner.columns else column.is_distinct
        for column in map(sample.column, region.names)
    )
    region = region._replace(has_header=region.has_header and not facts.echoes)
    return region.table(by_line=facts.layout == "lines", counts_empty=counts_empty)
