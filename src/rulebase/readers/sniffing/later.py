"""A later file must have the columns of the first."""

from dataclasses import replace

from rulebase._core.errors import InputError
from rulebase._core.spelling import all_spelt, spelt
from rulebase.readers.job import Job
from rulebase.readers.plan import Facts, Plan
from rulebase.readers.sniffing.candidates import candidates_of
from rulebase.readers.sniffing.cells import is_unnamed, stem_of
from rulebase.readers.sniffing.doubts import REAL
from rulebase.readers.sniffing.headers import heads_a_list
from rulebase.readers.sniffing.samples import Candidate, Sample
from rulebase.readers.table import Table, listing


def as_before(sample: Sample) -> tuple[Candidate, dict[str, str]]:
    """The reading that the facts call for, and the name that each item column has in the model."""
    job, names = sample.job, sample.names
    facts, options = job.facts, job.options
    assert facts
    if facts.layout == "lines":
        items = options.item or facts.columns
        (winner,) = candidates_of(replace(sample, job=job.with_options(item=items)), "lines")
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


def _is_encoded_batch(sample: Sample, facts: Facts, free: list[str]) -> bool:
    """An encoder makes columns for just the items of its batch, so a frame of flags may have any."""
    in_memory = isinstance(sample.source, Table) and sample.source.in_memory
    return in_memory and facts.layout == "one-hot" and all(sample.column(name).is_flags for name in free)


def later_baskets(sample: Sample, facts: Facts) -> list[Candidate]:
    """Baskets may come in another shape than before. Other layouts are ranked too, in order to refuse them."""
    before = list(filter(None, map(sample.names.get, facts.columns)))
    if len(facts.columns) == len(before) == 1 and not (sample.chosen or heads_a_list(sample.names.all, sample.rows)):
        sample = replace(sample, job=sample.job.with_options(item=tuple(before)))
    is_sure = before or sample.chosen or (sample.job.options.layout and not sample.has_header)
    found = candidates_of(sample, "baskets" if is_sure else None)
    return [each.doubted(-REAL * (each.layout == "baskets" and sample.has_header == facts.header)) for each in found]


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
    before = f"baskets in the columns {listing(facts.columns)}" if facts and facts.columns else "one basket a line"
    now = f"with the columns {listing(sample.names.all)}" if sample.has_header else "without a header"
    raise InputError(
        f"This looks like a table {now}, but the earlier data had {before}. If every line is a basket, pass "
        f"{all_spelt(layout='baskets', header=False)}. If not, say how to read it, as with {spelt('item')} for a "
        f"column of baskets, or with {spelt('layout')}."
    )


def for_partial(sample: Sample, job: Job) -> Job:
    """The job less all that it says of columns which the sample lacks. Only lines cannot do without their key."""
    has, options = sample.names.get, job.options
    roles = {"time": options.time, "weight": options.weight, "name": options.name, "group": options.group_column}
    job = job.with_options(
        **{role: None for role, name in roles.items() if name and not has(name)},
        columns=tuple(filter(has, options.columns)) or options.columns,
        where=tuple(text for text, each in zip(options.where, job.conditions, strict=True) if has(each.column)),
        **({"bins": (), "scale": ()} if job.facts else {}),
    )
    if job.facts is None or job.facts.layout == "lines" or all(map(has, job.key)):
        return job
    return replace(job, plan=Plan(replace(job.options, transaction=()), replace(job.facts, key=())))
