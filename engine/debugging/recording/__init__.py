"""Runs a probed copy of the rules, and records what happens."""
