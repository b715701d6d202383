"""The main window, and the commands in its menus."""
