"""What the panels share: the open files, their checks, the chosen test facts and the run."""
