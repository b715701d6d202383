"""A flow as its file defines it: the model of its actions, and the reader."""
