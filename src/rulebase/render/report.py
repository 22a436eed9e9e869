from rulebase.render.page.report import report as report
