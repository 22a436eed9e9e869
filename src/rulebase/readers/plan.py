"""What a model remembers about reading: the options that were given, and the facts that the first data settled."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, Self

from rulebase._core.messages import InputError, spelt
from rulebase.readers.facts import AT_LEAST, Facts, Instructions, requested_cuts
from rulebase.readers.options import OFF, ROLES, Options, checked, fold, texts

_OF_A_LAYOUT = ("header", "item", "item_separator", "name", "value", "columns", "bins", "scale")


@dataclass(frozen=True)
class Plan(Instructions):
    """How a model reads data, from run to run."""

    @classmethod
    def from_options(cls, **options: object) -> Self:
        return cls().updated(**options)

    @property
    def is_context(self) -> bool:
        return self.layout == "context"

    @property
    def scaled(self) -> frozenset[str]:
        """The columns whose items are nested, where those of any other column exclude each other."""
        return frozenset(cut.column for cut in self.cuts if cut.kind == "scale")

    def columns_of(self, labels: Iterable[object]) -> list[str | None]:
        """The column of a table that each item is a value of, or None for an item that stands for itself."""
        columns = self.earlier_columns
        if self.layout == "categorical" and not columns:
            return [str(label).partition("=")[0] if "=" in str(label) else None for label in labels]
        named = {*self.options.columns, *columns} if self.layout == "categorical" else set(columns[1:])
        if not named or (self.layout not in ("categorical", "lines") and not self.options.item):
            return [None for _ in labels]
        return [_column_of(str(label), named) for label in labels]

    def updated(self, **options: object) -> Self:
        """This plan with some options replaced for good. None means not given, and an empty list clears."""
        return self._with(self._given(options)) if options else self

    def for_run(self, options: Mapping[str, Any]) -> Self:
        """The plan for one add or removal. Conditions and markers add to the remembered ones."""
        own = self._given(options)
        for name in own.keys() & {"where", "missing"}:
            own[name] = tuple(dict.fromkeys(getattr(self.options, name) + own[name]))
        return self._with(own)

    def without(self, *names: str) -> Self:
        """A guess that is in use is forgotten as an option is."""
        dropped = [name for name in names if name in ROLES and self.guessed_for(name)]
        facts = self.facts and replace(self.facts, guessed=tuple(g for g in self.facts.guessed if g[0] not in dropped))
        return replace(self, options=self.options.without(*names), facts=facts)

    def _given(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """A caller's options, checked. Here `name` and `group` may name a file, as they never do once stored."""
        for name in ROLES:
            if isinstance(value := options.get(name), str) and not value:
                raise InputError(f"{spelt(name)} is empty. Give it a value, or leave it out.")
        for name in ("name", "group"):
            if file := _file_and_columns(options.get(name)):
                from rulebase.readers.catalogue import read_catalogue  # It loads Polars.

                items = texts("item", options.get("item") or self.options.item or self.earlier_columns)
                options = {**options, name: read_catalogue(name, *file, items[:1])}
        return checked(options)

    def _with(self, options: dict[str, Any]) -> Self:
        if self.facts is not None:
            self._check_cuts(Options(**options))
            if options.get("layout", self.layout) != self.layout:
                # What held for one layout does not hold for another.
                return type(self)(self.options.without(*_OF_A_LAYOUT).updated(**options))
            if self.layout == "categorical":
                options = {name: value for name, value in options.items() if name not in ("bins", "scale")}
        return replace(self, options=self.options.updated(**options))

    def _check_cuts(self, options: Options) -> None:
        """A model's numbers are cut once. Other ranges would overlap its items, and each would count only a part."""
        asked = {(fold(request.column), request.kind) for request in requested_cuts(self.options)}
        edges = {(fold(cut.column), cut.kind): cut.edges for cut in self.cuts}
        for request in requested_cuts(options) if self.layout == "categorical" else ():
            at = (fold(request.column), request.kind)
            is_repeat = (
                at in asked or at in edges or (not request.column and any(kind == request.kind for _, kind in edges))
            )
            if not (request.edges == edges.get(at) if request.edges else is_repeat):
                raise InputError(
                    f"{spelt(request.kind)} would cut {request.column or 'the numbers'} otherwise than in the earlier "
                    "data, so that items would overlap. Leave it out, or mine all the data again with it."
                )

    def to_json(self) -> dict[str, Any]:
        facts = self.facts and _plain(self.facts)
        if facts and self.cuts:
            facts["cuts"] = [(cut.column, cut.kind, cut.edges) for cut in self.cuts]
        return {"options": _plain(self.options), "facts": facts}

    @classmethod
    def from_json(cls, stored: object) -> Self:
        if isinstance(stored, dict) and stored.keys() == {"options", "facts"}:
            facts = None if stored["facts"] is None else Facts.from_json(stored["facts"])
            return cls(Options(**checked(stored["options"])), facts)
        return cls(*_from_format_1(stored))

    def shown(self) -> dict[str, Any]:
        """The options that would read the data this way, for people to see."""
        shown = _plain(self.options)
        for role in ROLES:
            if guessed := self.guessed_for(role):
                shown[role] = list(guessed) if role == "within" else " * ".join(guessed)
            elif shown.get(role) is False:
                shown[role] = OFF
            elif isinstance(shown.get(role), dict):
                shown[role] = f"a mapping of {len(shown[role]):,} items"
        if self.facts is not None:
            shown = {"layout": self.layout} | shown
            if self.layout == "lines":
                shown = {"transaction": list(self.facts.key), "item": list(self.facts.columns)} | shown
        for kind in ("bins", "scale"):
            if cuts := [f"{cut.column}={','.join(map(repr, cut.edges))}" for cut in self.cuts if cut.kind == kind]:
                shown[kind] = cuts
        if len(shown.get("item", ())) == 1:
            shown["item"] = shown["item"][0]
        return shown


def _file_and_columns(given: object) -> tuple[str, str] | None:
    """The two parts of `products.csv:Title`, or None for what names no file."""
    if not isinstance(given, str | os.PathLike):
        return None
    whole = os.fspath(given)
    for path, columns in ((whole, ""), whole.rpartition(":")[::2]):
        if "." in path and os.path.isfile(os.path.expanduser(path)):
            return os.path.expanduser(path), columns
    return None if isinstance(given, str) else (whole, "")


def _column_of(label: str, columns: set[str]) -> str | None:
    """A column's name may hold `=` too, so the longest counts."""
    ends = [at for at in reversed(range(len(label))) if label.startswith(("=", AT_LEAST), at)]
    return next((label[:end] for end in ends if label[:end] in columns), None)


def _plain(record: Options | Facts) -> dict[str, Any]:
    """The fields that are set, as JSON values."""
    values = {name: value for name, value in vars(record).items() if value not in (None, ())}
    return {name: list(value) if isinstance(value, tuple) else value for name, value in values.items()}


def _from_format_1(stored: object) -> tuple[Options, Facts | None]:
    """A plan of model format 1, which kept its guesses among the options, and four more under keys with `seen_`."""
    if not isinstance(stored, dict):
        raise InputError(f"Reading options must be a JSON object, not {stored!r:.60}.")
    options = Options(**checked({name: each for name, each in stored.items() if not name.startswith("seen_")}))
    if stored.get("seen_integers") is None:
        return options, None
    facts = {
        "layout": options.layout,
        "separator": stored.get("seen_separator"),
        "header": options.header is not False and bool(options.item or stored.get("seen_columns")),
        "key": options.transaction,
        "columns": options.item or stored.get("seen_columns"),
        "ignored": stored.get("seen_row_labels"),
        "label_forms": ["#"] if stored.get("seen_row_labels") else None,
        "packing": options.item_separator,
        "integers": stored["seen_integers"],
        "cuts": [(request.column, "bins", request.edges) for request in requested_cuts(options) if request.edges],
    }
    return options, Facts.from_json(facts)


def check_alike(plans: Sequence[Plan], labels: Sequence[Iterable[object]] | None = None) -> Plan:
    """The plan of the union of several models, unless one thing would be two items in it.

    With each model's `labels`, item columns may have different names if most of their items are the same.
    """
    settled = [(at, plan.facts) for at, plan in enumerate(plans) if plan.facts]
    for (i, left), (j, right) in combinations(settled, 2):
        if (cause := _unlike_values(left, right)) is None and not (labels and _overlap(labels[i], labels[j])):
            cause = _unlike_sources(left, right)
        if left.hashed_keys != right.hashed_keys and {*left.hashed_keys, *right.hashed_keys} <= _shared_key(
            left, right
        ):
            cause = f"only one hides the customer in its ids. Mine both with the same {spelt('customer')}."
        if cause:
            raise InputError(f"Models {i + 1} and {j + 1} were read differently: {cause}")
    if not settled:
        return plans[0]
    cuts = {cut.column: cut for _, facts in settled for cut in facts.cuts}
    return replace(plans[settled[0][0]], facts=replace(settled[0][1], cuts=tuple(cuts.values())))


def _shared_key(left: Facts, right: Facts) -> set[str]:
    return set(map(fold, left.key)) & set(map(fold, right.key))


def _unlike_values(left: Facts, right: Facts) -> str | None:
    if "categorical" in (left.layout, right.layout) and {left.layout, right.layout} & {"one-hot", "context"}:
        return f"one as {left.layout} and one as {right.layout}. Mine both with the same {spelt('layout')}."
    if not left.layout == right.layout == "categorical":
        return None
    spelling = {fold(name): name for name in right.columns}
    for name in left.columns:
        if spelling.get(fold(name), name) != name and name not in right.columns:
            return f"one calls a column {name!r} and one {spelling[fold(name)]!r}. Rename it, and mine that part again."
        own, other = ([cut for cut in facts.cuts if cut.column == name] for facts in (left, right))
        if name in right.columns and own != other:
            edges = ",".join(map(repr, (own or other)[0].edges))
            return (
                f"the numbers of {name!r} are not cut at the same edges, so their items would overlap. "
                f"Mine both with the same edges, such as {spelt('bins', f'{name}={edges}')}."
            )
    return None


def _unlike_sources(left: Facts, right: Facts) -> str | None:
    own, other = (
        facts.columns[0] if facts.layout == "lines" or len(facts.columns) == 1 else "" for facts in (left, right)
    )
    if {left.layout, right.layout} <= {"lines", "baskets"} and own and other and fold(own) != fold(other):
        return f"one has items from {own!r} and one from {other!r}. Mine both with the same {spelt('item')}."
    return None


def _overlap(left: Iterable[object], right: Iterable[object]) -> bool:
    own, other = set(map(str, left)), set(map(str, right))
    return 2 * len(own & other) >= min(len(own), len(other))
