"""Runs the code of a .NET assembly that the user names as a host, in a process of its own."""
