"""A model's transactions, in memory or on disk."""

from rulebase.state.history.block import SCHEMA, Block, joined
from rulebase.state.history.counts import PartCounts, summed
from rulebase.state.history.history import History
from rulebase.state.history.parts import Cut, Folder, Part
from rulebase.state.history.summary import Id, Summary

__all__ = ["SCHEMA", "Block", "Cut", "Folder", "History", "Id", "Part", "PartCounts", "Summary", "joined", "summed"]
