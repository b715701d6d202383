"""The View menu."""

from __future__ import annotations

from functools import partial

from composer.state.context import Context
from composer.state.workspace import Spot
from composer.window.menus.command import (
    Command,
    Handler,
    Key,
    Menu,
    View,
    global_command,
)

_PANELS = {
    Spot.EXPLORER: "rulesets",
    Spot.RULES: "rules",
    Spot.CLAUSE: "rule editor",
    Spot.TEXT: "text",
    Spot.MEMBERS: "facts and terms",
    Spot.FACTS: "test facts",
    Spot.AGENDA: "agenda",
    Spot.TIMELINE: "timeline",
    Spot.PROBLEMS: "problems",
    Spot.TRACE: "trace",
    Spot.SCENARIOS: "scenarios",
    Spot.GRAPH: "graph",
}
_FLOW_PANELS = {Spot.RULES: Spot.DIAGRAM, Spot.TEXT: Spot.FLOW_TEXT, Spot.PROBLEMS: Spot.FLOW_PROBLEMS}


def view_menu(context: Context) -> Menu:
    workspace = context.workspace

    return [
        [
            global_command("palette", "Search or command…", partial(workspace.reveal, Spot.PALETTE), "Ctrl+K"),
            Command("filter", "Filter rules", partial(workspace.reveal, Spot.FILTER), Key.Find),
        ],
        [
            Command(
                f"show_{spot.name.lower()}",
                f"Go to {title}",
                partial(workspace.reveal, spot),
                f"Ctrl+{number}" if number < 10 else "",
                applies_to=View.DOCUMENT if spot is Spot.EXPLORER else View.RULES,
                on_flow=Handler(partial(workspace.reveal, _FLOW_PANELS[spot])) if spot in _FLOW_PANELS else None,
            )
            for number, (spot, title) in enumerate(_PANELS.items())
        ],
    ]
