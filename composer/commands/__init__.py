"""What menus, keys and buttons do. A command asks its questions in dialogs, and then edits the shared state."""
