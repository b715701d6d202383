"""The steps of a run, as cards and as a trace."""
