"""Compiles checked rules to Python functions, with or without events. docs/compiler.md explains how."""
