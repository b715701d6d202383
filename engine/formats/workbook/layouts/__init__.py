"""Imports tables from sheets as people lay them out, and reads them again from a newer workbook."""
