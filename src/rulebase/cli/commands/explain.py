from rulebase.cli.commands.rules import explain as explain
