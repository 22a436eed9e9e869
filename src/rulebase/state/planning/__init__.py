"""What an add or a removal amounts to, worked out before anything changes."""

from rulebase.state.planning.edit import Turnover as Turnover
