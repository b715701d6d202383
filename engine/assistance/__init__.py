"""What an editor offers: completion, help, quick fixes, references, rename, and conditions as groups of tests."""
