"""Records a run, so that it can be stepped through without running anything twice."""
