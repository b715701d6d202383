"""The part of .NET that rules can use: its types, operators, conversions and members, with .NET's results."""
