"""The View menu's part of the table of commands: going to a panel, hiding one, and the theme."""

from __future__ import annotations

from functools import partial

from composer.document.saved_layout import ThemeChoice
from composer.state.arrangement import Pane
from composer.state.context import Context
from composer.state.workspace import Spot
from composer.window.actions import Command, Handler, Key, Menu, View

_PANELS = {
    Spot.EXPLORER: ("files", "Ctrl+0"),
    Spot.RULES: ("rules", "Ctrl+1"),
    Spot.CLAUSE: ("rule editor", "Ctrl+2"),
    Spot.TEXT: ("text", "Ctrl+3"),
    Spot.MEMBERS: ("facts", "Ctrl+4"),
    Spot.FACTS: ("test facts", "Ctrl+5"),
    Spot.AGENDA: ("agenda", "Ctrl+6"),
    Spot.TIMELINE: ("timeline", "Ctrl+7"),
    Spot.PROBLEMS: ("problems", "Ctrl+8"),
    Spot.TRACE: ("trace", "Ctrl+9"),
    Spot.OVERVIEW: ("overview", ""),
    Spot.RESULTS: ("results", ""),
    Spot.TERMS: ("terms", ""),
    Spot.SCENARIOS: ("scenarios", ""),
    Spot.GRAPH: ("graph", ""),
}
_FLOW_PANELS = {Spot.RULES: Spot.DIAGRAM, Spot.TEXT: Spot.FLOW_TEXT, Spot.PROBLEMS: Spot.FLOW_PROBLEMS}
_PANES = {
    Pane.LEFT: ("Show the left panel", "Ctrl+Shift+L", View.DOCUMENT),
    Pane.RIGHT: ("Show the right panel", "Ctrl+Shift+G", View.DOCUMENT),
    Pane.BOTTOM: ("Show the bottom panel", "Ctrl+Shift+B", View.DOCUMENT),
    Pane.AGENDA: ("Show the agenda during a run", "", View.RULES),
    Pane.TIMELINE: ("Show the timeline during a run", "", View.RULES),
}
_THEMES: dict[ThemeChoice, str] = {"system": "Theme of the system", "light": "Light theme", "dark": "Dark theme"}


def view_menu(context: Context) -> Menu:
    workspace, arrangement = context.workspace, context.arrangement

    def go_to(spot: Spot) -> None:
        if spot is Spot.RULES:  # which other commands reveal in passing, without undoing the user's choice
            arrangement.show(Pane.LEFT)
        workspace.reveal(spot)

    def has_theme(choice: ThemeChoice) -> bool:
        return arrangement.saved.theme == choice

    return [
        [
            Command(
                "palette", "Search or command…", partial(workspace.reveal, Spot.PALETTE), "Ctrl+K", applies_to=View.ANY
            ),
            Command("filter", "Filter rules", partial(workspace.reveal, Spot.FILTER), Key.Find),
        ],
        [
            Command(
                f"show_{spot.name.lower()}",
                f"Go to {title}",
                partial(go_to, spot),
                keys,
                submenu="&Go to",
                applies_to=View.DOCUMENT if spot is Spot.EXPLORER else View.RULES,
                on_flow=Handler(partial(workspace.reveal, _FLOW_PANELS[spot])) if spot in _FLOW_PANELS else None,
            )
            for spot, (title, keys) in _PANELS.items()
        ],
        [
            Command(
                f"switch_{pane.value}",
                text,
                partial(arrangement.switch, pane),
                keys,
                is_checked=partial(arrangement.shows, pane),
                applies_to=view,
            )
            for pane, (text, keys, view) in _PANES.items()
        ],
        [
            Command(
                "editor_alone",
                "Hide all panels around the editor",
                arrangement.switch_editor_alone,
                "F11",
                is_checked=lambda: arrangement.is_editor_alone,
                applies_to=View.DOCUMENT,
            ),
            Command("reset_layout", "Reset layout", arrangement.reset, applies_to=View.ANY),
        ],
        [
            Command(
                f"theme_{choice}",
                text,
                partial(arrangement.remember, theme=choice),
                is_checked=partial(has_theme, choice),
                applies_to=View.ANY,
            )
            for choice, text in _THEMES.items()
        ],
    ]
