"""A later file is read by the facts of the first, and refused if they do not fit it."""

from dataclasses import replace

from rulebase._core.messages import InputError, all_spelt, listing, spelt
from rulebase.readers.facts import LITERAL, Facts
from rulebase.readers.job import Job
from rulebase.readers.options import ROLES
from rulebase.readers.sniffing.candidates import bare_baskets, candidates_of
from rulebase.readers.sniffing.cells import Column, filled, stem_of
from rulebase.readers.sniffing.doubts import CLEAR_LEAD, JUDGED, REAL
from rulebase.readers.sniffing.headers import heads_a_list
from rulebase.readers.sniffing.packing import split_at
from rulebase.readers.sniffing.samples import Candidate, RowSample, are_known
from rulebase.readers.table import Table, is_unnamed


def as_before(sample: RowSample) -> tuple[Candidate, dict[str, str]]:
    """The reading that the facts call for, and the name that each item column has in the model."""
    job, names = sample.job, sample.names
    facts, options = job.facts, job.options
    assert facts
    if facts.layout == "lines":
        items = options.item or facts.columns
        (winner,) = candidates_of(replace(sample, job=job.with_options(item=items)), "lines")
        _check_item_column(sample, facts, winner.columns[0])
        return winner, dict(zip(winner.columns, items, strict=False))
    spelling = {found: name for name in facts.columns if (found := names.get(name)) is not None}
    free = sample.free
    if options.columns:
        items_by_column = {name: spelling.get(name, name) for name in map(names.find, options.columns)}
    elif not facts.columns or _is_encoded_batch(sample, facts, free):
        items_by_column = {name: spelling.get(name, name) for name in free}
    else:
        expected = {*spelling, *map(names.get, (*facts.ignored, *job.named))}
        lacking = [name for name in facts.columns if names.get(name) is None]
        new = [name for name in names.all if name not in expected and not is_unnamed(name)]
        if (lacking or new) and not (job.partial and spelling):
            faults = [f"{what}: {listing(each)}." for what, each in (("Missing", lacking), ("New", new)) if each]
            raise InputError(
                f"The columns differ from those of the earlier data. {' '.join(faults)} "
                f"To read it all the same, name the item columns with {spelt('columns')}."
            )
        items_by_column = {name: known for name, known in spelling.items() if name in free}
    return Candidate(sample, facts.layout, list(items_by_column), []), items_by_column


def _check_item_column(sample: RowSample, facts: Facts, chosen: str) -> None:
    """The item column may have been renamed. Another one beside it would give two items for one product."""
    earlier = sample.names.get(facts.columns[0]) if facts.columns else None
    if earlier in (None, chosen) or sample.job.knows(sample.column(chosen).cells):
        return
    if earlier and sample.job.knows(sample.column(earlier).cells):
        raise InputError(
            f"The earlier data has its items from {earlier!r}, so those of {chosen!r} would stand beside them. "
            f"Pass {spelt('item', earlier)}, or mine all the data again."
        )


def _is_encoded_batch(sample: RowSample, facts: Facts, free: list[str]) -> bool:
    """An encoder makes columns for just the items of its batch, so a frame of flags may have any."""
    in_memory = isinstance(sample.source, Table) and sample.source.in_memory
    return in_memory and facts.layout == "one-hot" and all(sample.column(name).is_flags for name in free)


def later_candidates(sample: RowSample, facts: Facts) -> list[Candidate]:
    """Baskets may come in another shape than before. Other layouts are ranked too, in order to refuse them."""
    before = list(filter(None, map(sample.names.get, facts.columns)))
    if len(facts.columns) == len(before) == 1 and not (sample.chosen or heads_a_list(sample.names.all, sample.rows)):
        sample = replace(sample, job=sample.job.with_options(item=tuple(before)))
    is_bare = not sample.has_header and (sample.job.options.layout or are_known(sample.rows, sample.job))
    is_sure = before or sample.chosen or is_bare
    found = candidates_of(sample, "baskets" if is_sure else None)
    return [each.doubted(-REAL * (each.layout == "baskets" and sample.has_header == facts.header)) for each in found]


def baskets_as_before(ranking: list[Candidate], facts: Facts) -> list[Candidate]:
    """The best readings, each fitted to the first file's facts. They can differ only in where the data starts."""
    best = ranking[0]
    close = (each for each in ranking if each.doubt < best.doubt + CLEAR_LEAD and each.layout == "baskets")
    return [_by_facts(each, facts) for each in close if each.sample.has_header == best.sample.has_header]


def _by_facts(seen: Candidate, facts: Facts) -> Candidate:
    """The reading by the first file's labels and mark. `seen`, which is guessed afresh, wins if its items are known."""
    sample, job = seen.sample, seen.sample.job
    is_bare = not sample.has_header and not sample.chosen
    if seen.packing == LITERAL or job.options.item_separator or not (is_bare or seen.packing):
        return seen
    if is_bare:
        before = bare_baskets(sample, _n_labels_as_before(sample, facts))
    else:
        before = seen._replace(baskets=filled(zip(sample.column(seen.columns[0]).cells[:JUDGED])), packing=None)
    if facts.packing not in (None, LITERAL):
        cells = Column("", list(map(facts.packing.join, before.baskets)))
        before = before._replace(packing=facts.packing, baskets=split_at(facts.packing, cells).baskets)
    odd = [item for old, new in zip(before.baskets, seen.baskets, strict=True) for item in old if item not in new]
    # Row numbers may be known items by chance.
    if not odd or job.options.header is False or (job.knows(odd) and not all(map(str.isdecimal, odd))):
        return before._replace(doubt=seen.doubt)
    if job.knows([item for basket in seen.baskets for item in basket]) and not job.knows(odd):
        return seen
    way_out = f"pass {spelt('item_separator', seen.packing)}" if seen.packing else "take that column out of the file"
    raise InputError(
        f"Read like the earlier data, this has items such as {odd[0]!r:.60}. If those are no items, {way_out}. "
        f"If every cell is one, pass {all_spelt(layout='baskets', header=False)}."
    )


def _n_labels_as_before(sample: RowSample, facts: Facts) -> int:
    """A file may lack the labels of the first. Then its cells have another form, or are items that are known."""
    n_before = max([len(facts.ignored), *(int(name) for name in facts.ignored if name.isdecimal())])
    for at, column in enumerate(map(sample.column, sample.names.all[:n_before])):
        fits = column.form in facts.label_forms or "text" in facts.label_forms
        if not fits or (column.form != "#" and sample.job.knows(column.cells)):
            return at
    return min(n_before, len(sample.names.all))


def check_like_earlier_baskets(best: Candidate, job: Job) -> None:
    """Baskets may get longer or come in another format, but a table of something else is no file of baskets."""
    sample, facts, options = best.sample, job.facts, job.options
    if facts is None:
        # A model of Python lists has no facts, but its items show that they came from no categorical table.
        had_baskets = job.known is not None and job.known.len() and not job.known.cast(str).str.contains("=").any()
        fits = not had_baskets or best.layout != "categorical" or any((options.layout, options.bins, options.scale))
    else:
        are_places = len(best.columns) == 1 or all(stem_of(name) is not None for name in best.columns)
        is_expected = best.n_single is not None or any([*sample.chosen, *map(sample.names.get, facts.columns)])
        fits = best.layout == "baskets" and (not sample.has_header or are_places or is_expected)
    if fits:
        return
    before = f"baskets in the columns {listing(job.earlier_columns)}" if job.earlier_columns else "one basket a line"
    now = f"with the columns {listing(sample.names.all)}" if sample.has_header else "without a header"
    raise InputError(
        f"This looks like a table {now}, but the earlier data had {before}. If every line is a basket, pass "
        f"{all_spelt(layout='baskets', header=False)}. If not, say how to read it, as with {spelt('item')} for a "
        f"column of baskets, or with {spelt('layout')}."
    )


def for_partial(sample: RowSample, job: Job) -> Job:
    """The job less all that it says of columns which the sample lacks. Only lines cannot do without their key."""
    has, options = sample.names.get, job.options
    job = job.with_options(
        **{role: None for role in ROLES if not all(map(has, options.columns_for(role) or ()))},
        columns=tuple(filter(has, options.columns)) or options.columns,
        where=tuple(text for text, each in zip(options.where, job.conditions, strict=True) if has(each.column)),
        **({"bins": (), "scale": ()} if job.facts else {}),
    )
    if job.facts is None or job.facts.layout == "lines" or all(map(has, job.key)):
        return job
    return replace(job.with_options(transaction=()), facts=replace(job.facts, key=()))
