"""Finding the earlier versions of files. `data/sources.py` says whether two files are versions, and what they share."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from rulebase._core.messages import InputError, spelt
from rulebase.data.identity import DIFFERENT, SAME
from rulebase.data.sources import Evidence, Likeness, Source, likeness
from rulebase.data.transactions import Transactions
from rulebase.state.history import Cut

# For a file's number, its transactions, with their positions as `row`.
RowsOf = Callable[[int], Transactions]


class Versions:
    """Compares files with earlier ones, and keeps account of the rows that they repeat. Files go by their numbers."""

    def __init__(
        self, sources: Sequence[Source], rows_of: RowsOf, name_of: Callable[[int], str], answer: str | None
    ) -> None:
        self._sources, self._rows_of, self._name_of, self._answer = sources, rows_of, name_of, answer
        self._earlier: dict[str, list[int]] = {}  # for each key, the earlier files that have it, oldest first
        self._last_without_clues: set[int] = set()  # Older formats have none, but the file may still open a later one.
        self._dropped: dict[int, Cut] = defaultdict(Cut)
        self._matched: dict[int, Cut] = defaultdict(Cut)

    @property
    def dropped(self) -> Cut:
        """The rows that count no more, since another version has them too."""
        return Cut.joined(list(self._dropped.values()))

    @property
    def matched(self) -> Cut:
        """The earlier rows that the files since the last `enter` have too."""
        return Cut.joined(list(self._matched.values()))

    def enter(self, numbers: Iterable[int]) -> None:
        """From now on these are earlier files. Until the next call, each earlier row is matched only once."""
        self._matched.clear()
        for number in sorted(numbers):
            source = self._sources[number]
            if number in self._dropped and source.digest in self._earlier and not self._rest_of(number).n:
                continue  # A mere copy would only lengthen every later search.
            for key in source.keys:
                self._earlier.setdefault(key, []).append(number)
            if not source.clues:
                self._last_without_clues = {number}

    def drop_repeats_among(self, groups: Iterable[Sequence[int]]) -> list[int]:
        """Each group of files is compared with those before it. This gives the files that lost rows."""
        repeating = []
        for group in groups:
            repeating += [number for number in group if self.drop_repeats(number)]
            self.enter(group)
        return repeating

    def drop_repeats(self, number: int) -> bool:
        """Drop what a file shares with earlier ones, and say if that is anything. It is read only if a key matches."""
        if not any(key in self._earlier for key in self._sources[number].keys):
            return False
        rows = self._rest_of(number)
        rows = rows.weighing(rows.weights * ~rows["given"].to_numpy())  # Held rows with ids are known by those.
        versions, left = self._versions_of(number, rows) if rows.n else {}, rows.weights
        # Versions that agree by lines claim theirs first. The others, which are in another order, share out the rest.
        for earlier, version in sorted(versions.items(), key=lambda each: each[1].by_lines is None):
            own, overlap = version.earlier, version.overlap(rows, left)
            left = left - overlap.later
            self._matched[earlier] = self._matched[earlier].plus(Cut.of(own["row"], overlap.earlier))
            if version.is_torn:
                self._drop(earlier, Cut.of(own["row"][-1:], own.weights[-1:]))
        repeats = Cut.of(rows["row"], rows.weights - left)
        self._drop(number, repeats)
        return repeats.total > 0

    def drop_known(self, number: int, oldest: int | None) -> bool:
        """`drop_repeats` for a whole file that is added to a model.

        Opening lines that are exactly an earlier file were dealt with then. They stay out even if they have since been
        removed or have expired. Only a window in time, whose `oldest` time is given, takes expired ones back.
        """
        self._matched.clear()
        source, rows = self._sources[number], self._rows_of(number)
        latest = {self._earlier[key][-1] for key in source.keys if key in self._earlier} | self._last_without_clues
        n_opening, earlier = max(((self._sources[n].n_opening(source, rows), n) for n in latest), default=(0, 0))
        if not n_opening:
            return self.drop_repeats(number)
        known, may_be_held = rows.between(0, n_opening), False
        if oldest is not None:
            times = known["time"].to_physical().to_numpy()
            has_expired = times < min(map(self._oldest_of, {earlier, *self._close_to(source)}))
            known = known.take(np.flatnonzero(~has_expired))
            may_be_held = bool((times[has_expired] >= oldest).any())
        # Usually the other lines are plainly new, and then no held row need be read.
        may_be_held |= n_opening < rows.n and self._last_related(source) > earlier
        has_repeats = may_be_held and self.drop_repeats(number)
        self._drop(number, Cut.of(known["row"], known.weights))
        return bool(has_repeats or known.n)

    def _versions_of(self, number: int, rows: Transactions) -> dict[int, Likeness]:
        """A version's own keys lead on to its earlier ones.

        Each key leads back only as far as the files are versions, so a path that is reused costs one comparison.
        """
        source, compared = self._sources[number], dict[int, Likeness]()
        for key in (keys := list(source.keys)):
            for earlier in reversed(self._earlier.get(key, ())):
                if earlier not in compared:
                    compared[earlier] = likeness(self._sources[earlier], self._rest_of(earlier), source, rows)
                    if compared[earlier].evidence != Evidence.AGAINST:
                        keys += [each for each in self._sources[earlier].keys if each not in keys]
                if compared[earlier].evidence == Evidence.AGAINST:
                    break
        best = max(each.evidence for each in compared.values())
        if best == Evidence.WEAK and self._answer is None:
            raise InputError(
                f"{self._name_of(number)} has no ids, and may repeat transactions of an earlier file. If those count "
                f"once, pass {spelt('repeats', SAME)}. If they only look alike, pass {spelt('repeats', DIFFERENT)}."
            )
        if best < (Evidence.WEAK if self._answer == SAME else Evidence.STRONG):
            return {}
        return {earlier: each for earlier, each in compared.items() if each.evidence != Evidence.AGAINST}

    def _close_to(self, source: Source) -> list[int]:
        """The earlier files that share several keys with it, and so more than a path that is reused."""
        n_shared = Counter(number for key in set(source.keys) for number in set(self._earlier.get(key, ())))
        return [number for number, n in n_shared.items() if n > 1]

    def _last_related(self, source: Source) -> int:
        """The latest file to which a chain of shared keys leads."""
        keys, related = set(source.keys), set[int]()
        while found := {number for key in keys for number in self._earlier.get(key, ())} - related:
            related |= found
            keys = {key for number in found for key in self._sources[number].keys}
        return max(related, default=-1)

    def _oldest_of(self, number: int) -> int:
        return int(self._rows_of(number)["time"].to_physical().to_numpy().min())

    def _rest_of(self, number: int) -> Transactions:
        """A file's rows that are neither dropped nor matched."""
        rows = self._rows_of(number)
        weights = rows.weights
        for cut in (self._dropped[number], self._matched[number]):
            weights[np.searchsorted(rows["row"].to_numpy(), cut.rows)] -= cut.weights
        return rows.weighing(weights)

    def _drop(self, number: int, cut: Cut) -> None:
        self._dropped[number] = Cut.joined([self._dropped[number], cut])
