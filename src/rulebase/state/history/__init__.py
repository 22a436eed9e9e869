"""A model's transactions, in memory or on disk."""

from rulebase.state.history.history import Cut, HeldRows, History
from rulebase.state.history.parts import MEMORY, MemoryPart, Part, PartStore, Summary
from rulebase.state.history.totals import Totals, summed

__all__ = ["MEMORY", "Cut", "HeldRows", "History", "MemoryPart", "Part", "PartStore", "Summary", "Totals", "summed"]
