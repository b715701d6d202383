"""Scenarios to and from CSV files and workbooks, a row each."""
