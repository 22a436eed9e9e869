from rulebase.cli.commands.rules import report as report
