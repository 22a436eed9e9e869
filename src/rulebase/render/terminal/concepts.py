from rulebase.render.terminal.tables import concepts_table as concepts_table
