"""Joining models into the model of all their transactions."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

from rulebase._core.messages import InputError, LimitExceededError, notices, spelt, unknown, window_text
from rulebase.data.identity import DIFFERENT
from rulebase.data.ids import next_id_after
from rulebase.data.items import all_labels, codes_among
from rulebase.data.spellings import spelt_like
from rulebase.data.thresholds import Threshold, Window, as_window
from rulebase.data.transactions import Transactions
from rulebase.data.votes import Tally
from rulebase.readers import Plan, check_alike
from rulebase.state import routes, settling
from rulebase.state.history import MEMORY, History, Part, PartStore, summed
from rulebase.state.lattice_merge import from_lattices
from rulebase.state.planning.adding import check_room
from rulebase.state.planning.files import needed_sources
from rulebase.state.snapshot import Settings, Snapshot

METHODS = ("auto", "lattices", "rows")
NO_WINDOW = "none"


def merge_snapshots(
    models: Sequence[Snapshot],
    threshold: Threshold | None,
    method: str,
    max_size: int | None,
    window: Window | str | None = None,
    store: PartStore | None = None,
    again: bool = False,
    repeats: str | None = None,
) -> Snapshot:
    """None stands for what the models share, and for the folder of the first that has one."""
    if method not in METHODS:
        raise unknown("method", method, METHODS)
    _check_spelling(models)
    own = [model.settings for model in models]
    plan = check_alike([each.plan for each in own], [model.labels for model in models])
    settings = Settings(
        threshold=threshold or _shared_threshold([each.threshold for each in own]),
        window=_window([each.window for each in own], window),
        max_size=max_size or max(each.max_size for each in own),
        plan=plan.updated(repeats=repeats),
        votes=sum((_votes_of(model, plan) for model in models), Tally()),
        declared=frozenset().union(*(each.declared for each in own)),
        is_merged=True,
    )
    store = store or next((model.history.store for model in models if model.history.folder), MEMORY)
    union = _united(models, settings, store, again)
    # Only that answer is remembered: the ids are gone, so later adds too must know the transactions by their files.
    if repeats != DIFFERENT:
        union = replace(union, settings=replace(union.settings, plan=plan))
    union = _inside_window(union, models, is_wanted=window is not None)
    check_room(union.n)
    # Where rows were left out, the models' lattices count what the union lacks.
    if union.n == sum(model.n for model in models) and settings.threshold.kind != "auto" and method != "rows":
        # A model can be too large at a lower floor where the union is not; mining the union then decides.
        with suppress(LimitExceededError):
            if result := from_lattices(models, union, at_any_cost=method == "lattices"):
                return result
    return routes.mined(union)


def _united(models: Sequence[Snapshot], settings: Settings, store: PartStore, again: bool) -> Snapshot:
    """The union, yet to be mined. With `again`, a file counts once for each model that holds it."""
    drops_ids = settings.plan.options.repeats == DIFFERENT
    given = [part["id"].filter(part["given"]) for model in models for part in model.history.entries()]
    given = [ids for ids in given if len(ids) and not drops_ids]
    first_id = max((next_id_after(0, ids) for ids in given), default=0)
    whole, files = _side_by_side(models, settings, store, settling.Numbering(first_id, drops_ids))
    names = [f"A file of model {at}" for at, own in enumerate(files, 1) for _ in own]
    union = settling.with_distinct_ids(whole, settling.recurring_ids(whole.history)) if given else whole
    union, skipped = settling.without_repeated_files(union, [] if again else files, names, first_id)
    if n_shared := whole.n - union.n:
        advice = f" {spelt('again', True)} counts a file once for each model." if skipped else ""
        notices.warning("Counted once %s transactions that several models hold.%s", f"{n_shared:,}", advice)
    return union


def _side_by_side(
    models: Sequence[Snapshot], settings: Settings, store: PartStore, numbering: settling.Numbering
) -> tuple[Snapshot, list[range]]:
    """All rows of all models, and the numbers that each model's files have there."""
    parts, sources, files = list[Part](), settings.sources, list[range]()
    for model in models:
        first = len(sources)
        with_rows = {first + number for number in model.history.sources}
        sources, new_number = needed_sources(sources + model.settings.sources, first, with_rows)
        files.append(range(first, len(sources)))
        for part in model.history.parts:
            rows = numbering.applied(part.read())
            source = new_number.gather(rows["source"] + first) if "source" in rows.columns else None
            parts += store.write(rows.with_columns(source=source, added=False))
    history = History(summed([model.history.totals for model in models], settings.declared), tuple(parts), store)
    return Snapshot(replace(settings, sources=sources), history, numbering.next_id), files


def _votes_of(model: Snapshot, plan: Plan) -> Tally:
    """What stands in a catalogue that the merged model does not remember becomes votes."""
    votes, counts = model.settings.votes, model.history.item_counts.tolist()
    for kind in model.settings.plan.options.catalogues_beyond(plan.options):
        items = zip(model.labels.to_list(), model.vocabulary.texts(kind), counts, strict=True)
        votes = votes | Tally({(kind, label, text): max(count, 1) for label, text, count in items if text})
    return votes


def _check_spelling(models: Sequence[Snapshot]) -> None:
    """An add would take `7.0` for the `7` that it knows. Two lattices cannot be joined that way."""
    known = models[0].labels
    for number, model in enumerate(models[1:], 2):
        respelt = spelt_like(Transactions(model.labels), known).labels
        # A model that has both spellings shows that they are two things.
        if (codes_among(model.labels, respelt) < 0).any():
            odd = model.labels.filter(codes_among(respelt, model.labels) < 0)
            raise InputError(
                f"Model {number} spells the item {odd[0]!r} otherwise than an earlier one, so it would become two "
                "items. Add its files to the first model instead, which reads them alike."
            )
        known = all_labels([known, model.labels]) if number < len(models) else known


def _shared_threshold(thresholds: Sequence[Threshold]) -> Threshold:
    if all(threshold.kind == "auto" for threshold in thresholds):
        return max(thresholds, key=lambda threshold: threshold.value)
    if len(set(thresholds)) > 1:
        raise InputError(
            f"The models have different thresholds ({'; '.join(dict.fromkeys(map(str, thresholds)))}). "
            f"Give the merged one with {spelt('min_count')} or {spelt('min_support')}."
        )
    return thresholds[0]


def _window(own: Sequence[Window | None], wanted: Window | str | None) -> Window | None:
    if wanted is not None:
        return None if wanted == NO_WINDOW else as_window(wanted)
    if len(set(own)) > 1:
        raise InputError(
            f"The models have different windows ({'; '.join(dict.fromkeys(map(_shown, own)))}). Give the merged "
            f"one with {spelt('window')}, or {spelt('window', NO_WINDOW)} to keep every transaction."
        )
    return own[0]


def _shown(window: Window | None) -> str:
    return NO_WINDOW if window is None else window_text(window)


def _inside_window(union: Snapshot, models: Sequence[Snapshot], is_wanted: bool) -> Snapshot:
    """A window that the models merely share may trim their ends in time, but must not drop rows at large."""
    inside, window = settling.within_window(union), union.settings.window
    if not (n_outside := union.n - inside.n):
        return union
    trims_ends = isinstance(window, timedelta) and 2 * n_outside <= min(model.n for model in models if model.n)
    if not (is_wanted or trims_ends):
        roomy = spelt("window", union.n) if isinstance(window, int) else f"a longer {spelt('window')}"
        raise InputError(
            f"The models' window of {_shown(window)} would drop {n_outside:,} of their {union.n:,} transactions. "
            f"Keep all with {roomy} or {spelt('window', NO_WINDOW)}, or give the same window to drop them."
        )
    notices.warning("Left out %s of %s transactions, which are outside the window.", f"{n_outside:,}", f"{union.n:,}")
    return inside
