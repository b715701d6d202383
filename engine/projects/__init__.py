"""Work on many files at once: listing those of a folder, and finding and renaming across them."""
