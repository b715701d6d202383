"""The members of .NET's types, in tables by subject. `signatures` explains their notation, and `lookup` finds them."""
