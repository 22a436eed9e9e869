from rulebase.render.diagrams.diagram import diagram as diagram
