from rulebase.render.terminal.words import visible as visible
