from rulebase.cli.options import OptionGroup as Group

__all__ = ["Group"]
