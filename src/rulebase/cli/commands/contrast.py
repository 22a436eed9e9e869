from rulebase.cli.commands.rules import contrast as contrast
