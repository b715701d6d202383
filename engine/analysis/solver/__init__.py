"""Rules as formulas for z3, and facts that satisfy them. Nothing found here is believed until the engine has run it."""
