"""The editors and views of rules that panels and dialogs are made of. They know the shared state, but no command."""
