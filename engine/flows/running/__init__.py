"""One run of a flow: scheduling its actions, evaluating expressions, and the records and services of the run."""
