"""Compiles rules that run on one root fact, as WF's do, into one function."""
