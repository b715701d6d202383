"""Building blocks that several panels use."""
