"""The types of a .NET assembly, read from its metadata. Nothing here runs its code."""
