"""DMN models: their decision tables and literal decisions, and the test cases of the DMN TCK."""
