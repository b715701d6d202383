"""What the editor shows while a folder is selected in the tree."""

from __future__ import annotations

from composer.state.context import Context
from composer.widgets.controls import ElidedLabel, Label, action_button, named
from composer.widgets.layouts import STRETCH, column, row
from composer.widgets.panel import Panel
from engine.language.periods import period_words
from engine.model.folders import name_of, parent_of
from engine.model.words import counted

_ABOUT = "A folder only keeps rules together. Their priorities decide the order in which they are tried."
_EMPTY = (
    "Add a rule here, or drag rules onto the folder. "
    "A file keeps only folders that hold a rule, so this one is not saved until it does."
)
_TOOLS = {"rename": "Rename…", "move_to_folder": "Move…", "duplicate": "Duplicate", "delete": "Delete"}


class FolderPage(Panel):
    """Says what the selected folder holds, and offers the commands on it. It shows only while one is selected."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._title = named(ElidedLabel(look="subtitle"), "Selected folder")
        self._contents = named(ElidedLabel(), "What the folder holds")
        self._about = named(Label(look="muted", wraps=True), "About folders")
        self._switch = action_button(context.actions["switch"], text="Switch the folder off or on")
        add = action_button(context.actions["add_rule"], "primary", "Add a rule here")
        tools = (action_button(context.actions[name], text=text) for name, text in _TOOLS.items())
        dating = (
            action_button(e, text=e.text()) for e in (context.actions["set_period"], context.actions["new_period"])
        )
        buttons = column(
            row(add, action_button(context.actions["add_formula"], text="Add a formula here"), STRETCH, spacing=8),
            row(*dating, STRETCH, spacing=8),
            row(self._switch, *tools, STRETCH, spacing=8),
            spacing=10,
        )
        self.setLayout(
            column(self._title, self._contents, self._about, buttons, STRETCH, margins=(18, 14, 16, 6), spacing=10)
        )
        self.hide()
        self._workspace.changed.connect(self._refresh)

    def _refresh(self) -> None:
        folders = [] if self._workspace.item else self._context.folders.selected
        self.setVisible(bool(folders))
        if not folders:
            return
        outline, parent = self._context.folders.outline, "" if folders[1:] else parent_of(folders[0])
        counters = outline.sizes, self._context.folders.switched_off
        size, off = (sum(counts[each] for each in folders) for counts in counters)
        self._title.say(counted(len(folders), "folder") if folders[1:] else name_of(folders[0]))
        parts = counted(size, "rule") if size else "Empty", f"{off:,} switched off" if off else ""
        periods = {self._workspace.ruleset.rules[at].effective for _, at in self._context.folders.chosen_items}
        dates = "several periods" if len(periods) > 1 else f"in effect {period_words(*periods)}" if any(periods) else ""
        self._contents.say(" · ".join(filter(None, (*parts, dates, parent and f"in {parent}"))))
        self._about.setText(_ABOUT if size else _EMPTY)
        self._switch.setText("Switch on" if size and off == size else "Switch off")
