"""Ranking the readings, and the advice where none clearly wins."""

from typing import Any

from rulebase._core.messages import AmbiguousError, InputError, Offer, listing, spelt
from rulebase.readers.job import Job
from rulebase.readers.layouts import LAYOUTS
from rulebase.readers.sniffing.candidates import candidates_of
from rulebase.readers.sniffing.doubts import CLEAR_LEAD, GRAVE, REAL
from rulebase.readers.sniffing.later import later_candidates
from rulebase.readers.sniffing.samples import Candidate, RowSample
from rulebase.readers.table import Table

_MOST_ALIKE = 3


def ranked(samples: list[RowSample], job: Job, layout: str | None) -> list[Candidate]:
    """The readings of all samples, the least doubted first."""
    found: list[Candidate] = []
    for sample in samples:
        # A reading only adds to the doubt about its sample, so most samples need not be looked at.
        if found and sample.doubt - REAL * bool(job.facts) >= min(each.doubt for each in found) + CLEAR_LEAD:
            break
        if sample.has_header and layout is None and not job.options.item and _is_empty(sample):
            raise InputError(f"There are no rows to tell the layout by. Name it with {spelt('layout')}.")
        found += later_candidates(sample, job.facts) if job.facts else candidates_of(sample, layout)
    if not found:
        lacking = [spelt(option) for option in ("transaction", "item") if not getattr(job.options, option)]
        columns = f"The columns are: {listing(samples[0].names.all)}."
        if layout not in (None, "lines") or not lacking:
            raise InputError(f"This cannot be read as {LAYOUTS[layout or 'lines'].description}. {columns}")
        raise InputError(f"One line per item needs {' and '.join(lacking)} too. {columns}")
    return sorted(found, key=lambda each: each.doubt)


def _is_empty(sample: RowSample) -> bool:
    if isinstance(sample.source, Table):
        return sample.source.head.is_empty() and not any(kind.is_nested() for kind in sample.source.head.dtypes)
    return not sample.rows


def clear_winner(ranking: list[Candidate]) -> Candidate:
    """The best reading, or an error whose offers follow the ranking."""
    best, *rivals = _different(ranking, ranking[0].doubt + CLEAR_LEAD)
    if not rivals and not best.asks:
        return best
    likely = _different(ranking, best.doubt + GRAVE + CLEAR_LEAD)
    # The many ways to read lines must not crowd out another layout.
    likely = [
        each for at, each in enumerate(likely) if sum(one.layout == each.layout for one in likely[:at]) < _MOST_ALIKE
    ][: _MOST_ALIKE + 2]
    columns = f"The columns are: {listing(best.sample.names.all)}." if best.sample.has_header else ""
    raise AmbiguousError.among([_offer(each, likely) for each in likely], last_line=columns)


def _different(ranking: list[Candidate], limit: float) -> list[Candidate]:
    """The readings with less doubt than the limit, except those that give the same transactions as a better one."""
    found: dict[tuple[frozenset[str], ...], Candidate] = {}
    for candidate in (each for each in ranking if each.doubt < limit):
        found.setdefault(tuple(map(frozenset, candidate.baskets)), candidate)
    return list(found.values())


def _offer(candidate: Candidate, likely: list[Candidate]) -> Offer:
    ranges = " with ranges in place of its many numbers" * ("bins" in candidate.choices)
    baskets = [list(dict.fromkeys(basket)) for basket in candidate.baskets if basket]
    return Offer(_advice(candidate, likely), LAYOUTS[candidate.layout].description + ranges, baskets)


def _advice(candidate: Candidate, close: list[Candidate]) -> dict[str, Any]:
    """The options in which a reading differs from the others."""
    advice = {
        option: value
        for option, value in candidate.sample.choices.items()
        if any(other.sample.choices[option] != value for other in close)
    }
    if not (candidate.sample.has_header and any(other.sample.choices.get("header_rows", 0) > 1 for other in close)):
        advice.pop("header_rows", None)
    elif candidate.sample.choices["skip_rows"]:
        advice["skip_rows"] = candidate.sample.choices["skip_rows"]
    if not candidate.sample.has_header and candidate.layout != "baskets":
        advice["header"] = False
    is_shared = all(other.choices == candidate.choices for other in close)
    return advice if advice and is_shared and not candidate.asks else {**candidate.choices, **advice}
