"""Excel's functions: what each is called and takes, and what it means in the core language."""
