"""Rules in plain language: the paraphrases that the window shows, and the rule book."""
