"""Findings: the rules that stand out from chance. `docs/rules.md` states the test."""
