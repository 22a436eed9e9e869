from rulebase.render.page import notebook as notebook
