"""The expression language of Logic Apps: its parser, and the functions that need nothing from a run."""
