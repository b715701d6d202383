"""Mutation testing: small changes to the rules, which of them no scenario notices, and scenarios that would."""
