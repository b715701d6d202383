"""Test facts, and the facts at a step of a run."""
