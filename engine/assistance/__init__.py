"""What an editor offers: completion, help, quick fixes, search, renaming, and conditions as groups of tests."""
