"""Immutable documents, rulesets, rules, expressions, types and diagnostics."""
