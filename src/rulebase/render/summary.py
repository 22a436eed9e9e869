"""Every sentence of a model's summary. The terminal, the notebook and the page only lay them out."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from rulebase._core.messages import TooLargeError, counted, is_for_command, spelt, window_text
from rulebase.analysis.trend import has_times, span_of
from rulebase.api.model import Model, snapshot_of
from rulebase.data.items import Label
from rulebase.data.thresholds import Share, exact_share
from rulebase.render.terminal import words
from rulebase.rules.findings.search import stopped_short
from rulebase.rules.findings.testing import RuleTests
from rulebase.rules.groups import Subject, null_model_of
from rulebase.rules.highlights import Highlights, choose_highlights
from rulebase.rules.query import Query
from rulebase.state.snapshot import Snapshot

_WORTH = (
    "Worth is what the right side usually sells for, times the {noun}s beyond those expected. "
    "It describes past sales, and is no forecast."
)
_ONLY_CODES = "The items have only codes. To see names, and to tell variants apart, mine with {option}."
# The headings of the sections, each with what a shop can do about its entries.
_LINKS = "Links between different products", "place them together, or offer one with the other"
_SETS = "Sets of like products", "keep each set in stock, and show it whole"
# With more than this, most baskets may be anonymous ones, and so are not said to be those of the known customers.
_BASKETS_A_CUSTOMER = 10
# For each value of `explained_by`.
_CAUSES = {
    "form": "a finding has one item on the right, and at least one on the left",
    "rarity": "it is too rare to be told from chance",
    "restatement": "one of its columns only restates another, or itself",
    "shorter": "a shorter rule does as well",
    "chance": "its items could meet that often by chance",
    "size": "the sizes of the {noun}s explain it",
    "customer": "it is the habit of a few customers",
    "channel": "its items are both common in the {noun}s that have a known customer, or in those that have none",
    "place": "its items are common in the same places",
    "period": "its items are common at the same times",
}


class Entry(NamedTuple):
    """It reads: `opening` and `family`; then `example` and the rule, if it `shows_rule`; then `sentence`."""

    opening: str
    family: list[Label]
    example: str
    antecedent: list[Label]
    consequent: list[Label]
    sentence: str

    @property
    def shows_rule(self) -> bool:
        return bool(self.example) or not self.family


class Section(NamedTuple):
    """One that stands alone needs no heading."""

    heading: str
    entries: list[Entry]


class ModelSummary(NamedTuple):
    """A formal context has implications for entries. `notes` are for any reader, and `advice` is about options."""

    is_context: bool
    noun: str
    overview: str
    heading: str
    sections: list[Section]
    notes: list[str]
    advice: list[str]
    has_more: bool = False

    @property
    def entries(self) -> list[Entry]:
        return [entry for section in self.sections for entry in section.entries]


def noun_of(snapshot: Snapshot) -> str:
    return "object" if snapshot.settings.plan.is_context else "row" if snapshot.vocabulary.is_table else "basket"


def overview_of(snapshot: Snapshot) -> str:
    noun, window = noun_of(snapshot), snapshot.settings.window
    if not snapshot.n:
        return f"The model is empty: it has no {noun}s, and so no rules."
    items = counted(snapshot.n_items, "attribute" if snapshot.settings.plan.is_context else "different item")
    kept = "" if window is None else f", in a window of {window_text(window, noun)}"
    days = ", from {} to {}".format(*span_of(snapshot)) if has_times(snapshot) else ""
    return f"{counted(snapshot.n, noun)} with {items}{days}{kept}."


def against_chance(row: Mapping[str, Any], noun: str, verb: str = "") -> str:
    """Such as: 255 baskets of 174 customers, where 31 would be expected."""
    known = row.get("customers")
    whose = "" if known is None else f" of {counted(known, 'customer')}"
    if known is not None and known * _BASKETS_A_CUSTOMER < row["count"]:
        whose = f" with {counted(known, 'known customer')}"
    expected = "less than 1" if row["expected"] < 1 else f"{row['expected']:,.0f}"
    return f"{counted(row['count'], noun)}{whose}{verb}, where {expected} would be expected"


def verdict(rule: Mapping[str, Any], noun: str) -> str:
    """On the rule of an `Explanation`."""
    figures = "" if rule["expected"] is None else f" It is in {against_chance(rule, noun)}."
    cause = rule["explained_by"]
    return (f"This is no finding: {_CAUSES[cause].format(noun=noun)}." if cause else "This is a finding.") + figures


def _entry(row: Mapping[str, Any], noun: str, measures: Sequence[str]) -> Entry:
    left, right, family = row["antecedent"], row["consequent"], row.get("family", [])
    opening, example = (f"These {len(family)} go together:", "For example:") if family else ("", "")
    if "expected" not in row:
        clauses = [f"{counted(row['count'], noun)}, with no exception"]
    elif row["variants"]:
        # A set is summed up briefly, with its best rule's items in front.
        verb = f" hold the first {len(left + right)}" if family else ""
        opening, example, family = "", "", list(dict.fromkeys(left + right + family))
        clauses = [against_chance(row, noun, verb)]
    else:
        holders = {1: words.item(left[0]), 2: "both"}.get(len(left), f"all {len(left)}")
        share = f"{words.percent(row['confidence'])} of the {round(row['count'] / row['confidence']):,} with {holders}"
        clauses = [against_chance(row, noun), share]
    named = dict.fromkeys(["worth"] * (row.get("worth") is not None) + list(measures))
    clauses += [f"{name} {words.figure(name, row[name])}" for name in named]
    return Entry(opening, family, example, left, right, "; ".join(clauses))


def _sections(chosen: Highlights, noun: str, measures: Sequence[str]) -> list[Section]:
    is_shop = "worth" in chosen.frame
    links, sets = (Section(f"{title}: {action}" if is_shop else title, []) for title, action in (_LINKS, _SETS))
    for row in chosen.frame.iter_rows(named=True):
        (sets if row.get("variants") else links).entries.append(_entry(row, noun, measures))
    sections = [links, sets] if sets.entries or is_shop else [links._replace(heading="")]
    return [section for section in sections if section.entries]


def _allowed_for(subject: Subject, noun: str) -> list[str]:
    known = null_model_of(subject).circumstances.allowed_for
    names = {"customer": "customers' habits", "channel": "anonymous sales"}
    return ["basket size"] * (noun != "row") + [names.get(name, name) for name in known]


def _heading(subject: Subject, noun: str, query: Query) -> str:
    if query.basis:
        return "Implications: every object with the attributes on the left also has those on the right"
    ranked = f" by {query.order()}" if "by" in query.options else ""
    *others, last = _allowed_for(subject, noun) or [""]
    allowing = last and f", even allowing for {', '.join(others)}{' and ' * bool(others)}{last}"
    return f"Findings{ranked}: together more often than chance{allowing}"


def _restated(subject: Subject, query: Query) -> list[str]:
    vocabulary = subject.vocabulary
    if query.basis or not vocabulary.is_table or query.conditions(vocabulary, subject.settings).require_items:
        return []
    tests, notes = RuleTests(subject), []
    for each in tests.restatements:
        source, column = (tests.columns.names[number] for number in (each.source, each.column))
        left_out = f"{column} is in no other finding" if each.is_mutual else "no other finding has both"
        notes.append(f"{column} follows from {source}. One rule shows that, and {left_out}.")
    return notes


def nothing_stands_out(snapshot: Snapshot, query: Query, among: str = "") -> str:
    threshold = snapshot.settings.threshold
    between = " between the groups" if query.between_groups else ""
    where = "" if threshold.kind == "auto" or snapshot.min_count <= 2 else f" at {threshold}"
    if not among and (least := exact_share("min_confidence", query.options.get("min_confidence", 0))):
        among = f" among the rules with a confidence of {float(100 * least):g}% or more"
    return f"Nothing stands out from chance{between}{where}{among}."


def how_to_list_rules() -> str:
    return f"To list the exact rules of this data, use {'--basis compact' if is_for_command() else 'model.rules()'}."


def summary_of(snapshot: Snapshot, n: int, query: Query, measures: Sequence[str] = ()) -> ModelSummary:
    """The first n entries, which also give the figures of these `measures`."""
    noun, chosen = noun_of(snapshot), choose_highlights(snapshot, n, query)
    frame, notes, advice = chosen.frame, [], []
    if frame.is_empty():
        notes = ["No implication has an object that shows it." if query.basis else nothing_stands_out(snapshot, query)]
        advice = [] if query.basis else [how_to_list_rules()]
    if has_more := chosen.n_rules > frame.height:
        kind = "implication" if query.basis else "finding"
        total = f"many {kind}s" if chosen.has_more else counted(chosen.n_rules, kind)
        notes.append(f"This sums up the best of {total}.")
    notes += _restated(chosen.subject, query)
    if "worth" in frame and frame["worth"].is_not_null().any():
        notes.append(_WORTH.format(noun=noun))
        if chosen.subject.vocabulary.shown.cast(str).str.contains(r"^\d+$").all():
            advice.append(_ONLY_CODES.format(option=spelt("name", "products.csv:HEADING")))
    advice += [] if chosen.searched_to is None else [stopped_short(chosen.searched_to)]
    heading, sections = _heading(chosen.subject, noun, query), _sections(chosen, noun, measures)
    return ModelSummary(bool(query.basis), noun, overview_of(snapshot), heading, sections, notes, advice, has_more)


def model_summary(model: Model, n: int, min_confidence: Share = 0.0) -> ModelSummary:
    """A refusal by the size guard becomes a note."""
    snapshot = snapshot_of(model)
    is_context = snapshot.settings.plan.is_context
    query = Query.of("generic", at_least={"count": 1}) if is_context else Query.findings(min_confidence=min_confidence)
    try:
        return summary_of(snapshot, n, query)
    except TooLargeError as error:
        return ModelSummary(is_context, noun_of(snapshot), overview_of(snapshot), "", [], [str(error)], [], True)
