"""The compiled algorithms: integers and arrays in and out. Other packages use only the names below."""

from rulebase._engine.counting.contrasts import ContrastCutoffs, contrast_sets
from rulebase._engine.counting.links import Links, best_choices, strongest_links
from rulebase._engine.counting.matching import Choices, apply_rules
from rulebase._engine.counting.rows import Closures, Counter, Rows, stacked, united
from rulebase._engine.counting.scan import completed_counts
from rulebase._engine.findings.levels import as_itemsets
from rulebase._engine.findings.search import CandidateSets, LengthOutOfReachError, Scope, candidate_sets
from rulebase._engine.lattice.bottom import WithBottom, lacks_bottom
from rulebase._engine.lattice.covers import NOT_A_LATTICE
from rulebase._engine.lattice.descend import concepts_below
from rulebase._engine.lattice.frequent import frequent_itemsets
from rulebase._engine.lattice.lattice import MAX_ROWS, Lattice, canonical, empty_lattice
from rulebase._engine.lattice.pseudo_closed import pseudo_closed_sets
from rulebase._engine.lattice.splits import SplitLimits, splits
from rulebase._engine.lattice.stability import REACH, stabilities
from rulebase._engine.lattice.validate import are_itemsets, has_sound_shape
from rulebase._engine.live.links import ChangeScope
from rulebase._engine.live.live import Live, Moved
from rulebase._engine.mining.batch import Batch, update_lattice
from rulebase._engine.mining.merge import merge_lattices
from rulebase._engine.mining.mine import ITEMS_PER_SET, mine_lattice, mine_with_slack
from rulebase._engine.mining.slack import floor_with_slack

__all__ = [
    "ITEMS_PER_SET",
    "MAX_ROWS",
    "NOT_A_LATTICE",
    "REACH",
    "Batch",
    "CandidateSets",
    "ChangeScope",
    "Choices",
    "Closures",
    "ContrastCutoffs",
    "Counter",
    "Lattice",
    "LengthOutOfReachError",
    "Links",
    "Live",
    "Moved",
    "Rows",
    "Scope",
    "SplitLimits",
    "WithBottom",
    "apply_rules",
    "are_itemsets",
    "as_itemsets",
    "best_choices",
    "candidate_sets",
    "canonical",
    "completed_counts",
    "concepts_below",
    "contrast_sets",
    "empty_lattice",
    "floor_with_slack",
    "frequent_itemsets",
    "has_sound_shape",
    "lacks_bottom",
    "merge_lattices",
    "mine_lattice",
    "mine_with_slack",
    "pseudo_closed_sets",
    "splits",
    "stabilities",
    "stacked",
    "strongest_links",
    "united",
    "update_lattice",
]
