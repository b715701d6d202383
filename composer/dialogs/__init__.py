"""The dialogs that commands and panels open, by subject. Backing out of one raises `Cancelled`."""
