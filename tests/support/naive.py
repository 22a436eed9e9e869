"""The definitions, as plainly as they can be written. Everything else is tested against these."""

from fractions import Fraction
from functools import cached_property
from itertools import combinations

BASES = ["generic", "duquenne-guigues", "luxenburger", "informative", "compact", "min-max", "all"]


def subsets(items):
    return [frozenset(each) for size in range(len(items) + 1) for each in combinations(sorted(items), size)]


class Naive:
    def __init__(self, rows, min_count):
        self.rows = [frozenset(row) for row in rows]
        self.min_count = min_count
        self.items = frozenset().union(*self.rows)

    def count(self, items):
        return sum(items <= row for row in self.rows)

    def closure(self, items):
        return self.items.intersection(*(row for row in self.rows if items <= row))

    @cached_property
    def frequent(self):
        """Smallest first."""
        found, level = [], {frozenset()}
        while level := {each for each in level if self.count(each) >= self.min_count}:
            found += level
            level = {each | {item} for each in level for item in self.items - each}
        return found

    @cached_property
    def generators(self):
        """For each concept, its generators."""
        concepts = {}
        for items in self.frequent:
            if all(self.count(items - {item}) > self.count(items) for item in items):
                concepts.setdefault(self.closure(items), set()).add(items)
        return concepts

    @cached_property
    def concepts(self):
        return {intent: (self.count(intent), generators) for intent, generators in self.generators.items()}

    @cached_property
    def covers(self):
        covers = set()
        for child in self.concepts:
            above = [each for each in self.concepts if each < child]
            covers |= {(parent, child) for parent in above if not any(parent < other for other in above)}
        return covers

    @cached_property
    def pseudo_closed(self):
        found = {}
        for items in self.frequent:
            if items != self.closure(items) and all(whole <= items for part, whole in found.items() if part < items):
                found[items] = self.closure(items)
        return found

    def _pairs(self, basis):
        """Each rule's antecedent and all of its items."""
        generators = self.generators
        match basis:
            case "generic":
                return [(each, intent) for intent in generators for each in generators[intent]]
            case "duquenne-guigues":
                return list(self.pseudo_closed.items())
            case "luxenburger":
                return list(self.covers)
            case "informative":
                return [(each, child) for parent, child in self.covers for each in generators[parent]]
            case "compact":
                return self._pairs("generic") + self._pairs("informative")
            case "min-max":
                return [(each, intent) for each, _ in self._pairs("generic") for intent in generators if each <= intent]
            case "all":
                return [
                    (left, whole) for whole in self.frequent if self.count(whole) for left in subsets(whole) if left
                ]

    def figures(self, left, right):
        """Count, confidence and lift."""
        both, on_left, on_right = self.count(left | right), self.count(left), self.count(right)
        lift = both * len(self.rows) / (on_left * on_right) if on_left * on_right else None
        return both, both / on_left if on_left else 1.0, lift

    def rules(self, basis, min_confidence=0):
        least = Fraction(str(min_confidence))
        return {
            (left, whole - left): self.figures(left, whole - left)
            for left, whole in self._pairs(basis)
            if left != whole and self.count(whole) >= least * self.count(left)
        }
