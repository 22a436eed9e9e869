from rulebase.cli.commands.rules import score as score
