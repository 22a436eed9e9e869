"""Ranking the readings, and the advice where none clearly wins."""

from typing import Any

from rulebase._core.messages import InputError, all_spelt, spelt
from rulebase.readers.job import Job
from rulebase.readers.layouts import LAYOUTS
from rulebase.readers.sniffing.candidates import candidates_of
from rulebase.readers.sniffing.doubts import CLEAR_LEAD, REAL, RULED_OUT
from rulebase.readers.sniffing.later import later_candidates
from rulebase.readers.sniffing.samples import Candidate, RowSample
from rulebase.readers.table import Table, listing

_MOST_ADVISED = 3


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
    """The best reading, or an error whose advice follows the ranking."""
    close = _rivals(ranking)
    if len(close) > 1 or close[0].asks:
        raise _ambiguous(close if len(close) > 1 else _rivals(ranking, RULED_OUT))
    return close[0]


def _rivals(ranking: list[Candidate], margin: float = CLEAR_LEAD) -> list[Candidate]:
    """The best reading, and those near it that would give other transactions."""
    close: list[Candidate] = []
    yields = []
    for candidate in ranking:
        if candidate.doubt < ranking[0].doubt + margin and (own := list(map(set, candidate.baskets))) not in yields:
            close.append(candidate)
            yields.append(own)
    return close


def _ambiguous(close: list[Candidate]) -> InputError:
    offers = []
    for candidate in close[:_MOST_ADVISED]:
        what = LAYOUTS[candidate.layout].description
        if "bins" in candidate.choices:
            what += " with ranges in place of its many numbers"
        elif example := next(filter(None, candidate.baskets), None):
            what += f", starting with {listing(map(repr, dict.fromkeys(example)), _MOST_ADVISED)}"
        offers.append(f"{all_spelt(**_advice(candidate, close))} for {what}")
    return question("This", offers, close[0].sample if close[0].sample.has_header else None)


def question(subject: str, offers: list[str], headed: RowSample | None) -> InputError:
    """Each offer gives options, and says what they are for."""
    columns = f" The columns are: {listing(headed.names.all)}." if headed else ""
    return InputError(f"{subject} can be read in more than one way. Pass {'; or '.join(offers)}.{columns}")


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
