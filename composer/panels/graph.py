"""The Graph tab: who reads, writes and wakes whom."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import QPointF, QSize, QStringListModel, Qt, Signal
from PySide6.QtGui import QPainter, QPaintEvent, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QCompleter, QLayout, QWidget

from composer.editors.run_outcomes import rule_outcome
from composer.state.background import LatestJob
from composer.state.context import Context
from composer.state.player import Player
from composer.state.workspace import Spot
from composer.widgets.controls import (
    ElidedLabel,
    Label,
    action_button,
    button,
    check_box,
    combo_box,
    named,
    search_box,
    set_entries,
)
from composer.widgets.diagram import Arrow, Diagram, DiagramBox
from composer.widgets.diagram_layout import FrameHeading
from composer.widgets.item_views import line_height
from composer.widgets.layouts import STRETCH, boxed, column, row
from composer.widgets.painting import paint_text, pen
from composer.widgets.panel import Hint, Panel
from composer.wording import rule_title, ruleset_title
from engine.analysis.graph import ClosedFolder, GraphLink, Node, RuleGraph, Side, Subgraph, folder_hiding
from engine.debugging.changes import is_same, value_in, value_words
from engine.debugging.outcomes import words_at
from engine.facts.values import ABSENT
from engine.language.checking.rulesets import Checked
from engine.model.folders import is_within, lineage, name_of, parent_of
from engine.model.outline import Outline
from engine.model.words import counted, listing

_ORDER = {"writes": 0, "wakes": 1, "reads": 2}  # in a cycle, the last kind points backwards
_ARROW_STYLES = {  # tone, width and dashes
    "reads": ("faint", 1.1, True),
    "writes": ("muted", 1.3, False),
    "wakes": ("accent", 1.6, False),
    "cycle": ("warning", 2.8, False),
}
_FILLS = {"good": "good_fill", "error": "error_fill", "accent": "selected"}

_LINE, _GAP = 18, 12

_SMALL = 40  # nodes: a graph of more starts on the selected rule
_MOST_NODES, _MOST_LINKS = 400, 1200  # more than this cannot be read as a whole
_NEARBY, _BREADTH, _FURTHER = 22, 6, 24
_NARROW_LINES = 32


class _HiddenNeighbours(NamedTuple):
    """Stands for the neighbours of a node that are not shown."""

    node: Node
    side: Side


def _style_of(link: GraphLink) -> str:
    return "cycle" if link.is_in_cycle else link.kind


class _Drawing:
    """Makes the boxes and arrows for a part of the graph, coloured by the run if there is one."""

    def __init__(self, graph: RuleGraph, player: Player) -> None:
        self._graph, self._player = graph, player
        recording = player.recording
        self._run = recording if recording and recording.checked.ruleset == graph.checked.ruleset else None
        is_on_root = self._run is not None and not player.is_inference
        self._facts = self._run.timeline.facts_at(player.position) if self._run and is_on_root else None

    def has_fired(self, node: Node) -> bool:
        if self._run is None or not isinstance(node, int):
            return False
        results = (True, False) if self._graph.rules[node].otherwise.actions else (True,)
        return any(self._run.count(node, each, self._player.position) for each in results)

    def name(self, node: Node) -> str:
        if isinstance(node, ClosedFolder):
            return node.path
        return node if isinstance(node, str) else self._graph.rules[node].rule.name

    def boxes(self, part: Subgraph) -> list[DiagramBox]:
        boxes = [self._box(each, part) for each in part.nodes]
        return boxes + [self._more(_HiddenNeighbours(*key), count) for key, count in part.left_out.items()]

    def arrows(self, part: Subgraph) -> list[Arrow]:
        read, written = ({each[:2] for each in part.links if each.kind == kind} for kind in ("reads", "writes"))
        links = (each for each in part.links if not (each[:2] in read and (each.target, each.source) in written))
        ordered = sorted(links, key=lambda each: _ORDER[each.kind])
        arrows = [self._arrow(each, is_two_way=(each.target, each.source) in read) for each in ordered]
        for more in map(_HiddenNeighbours._make, part.left_out):
            ends = (more, more.node) if more.side == "before" else (more.node, more)
            arrows.append(Arrow(ends[0], ends[1], *_ARROW_STYLES["reads"]))
        return arrows

    def _box(self, node: Node, part: Subgraph) -> DiagramBox:
        if isinstance(node, str):
            return self._field(node)
        if isinstance(node, ClosedFolder):
            return replace(self._folder(node, part.held[node]), heading=_heading(parent_of(node.path)))
        return replace(self._rule(node), heading=_heading(self._graph.rules[node].rule.folder))

    def _folder(self, node: ClosedFolder, rules: Sequence[int]) -> DiagramBox:
        has_cycle = any(each in self._graph.cycle_of for each in rules)
        title, size = f"▸ {name_of(node.path)}{' ↻' if has_cycle else ''}", counted(len(rules), "rule")
        tip = f"The folder {node.path}. Double-click to open it.\n{self.folder_description(rules)}"
        box = DiagramBox(
            node, title, size, tone="accent", fill="panel", outline="warning" if has_cycle else "accent", tip=tip
        )
        if self._run is None:
            return box
        outcomes = [rule_outcome(self._player, each, self._graph.rules[each].rule) for each in rules]
        fired = sum(each.tone == "good" for each in outcomes)
        box = replace(box, note=f"{fired:,} of {size} fired")
        if shown := next((each for each in outcomes if each.tone in ("error", "accent")), None):
            return replace(box, note=f"{shown.text}, {box.note}", note_tone=shown.tone, fill=_FILLS[shown.tone])
        return replace(box, note=f"✓ {box.note}", note_tone="good", fill="good_fill") if fired else box

    def _rule(self, index: int) -> DiagramBox:
        rule, cycle = self._graph.rules[index].rule, self._graph.cycle_of.get(index)
        title = rule_title(rule)
        box = DiagramBox(index, title, f"priority {rule.priority}", tip=f"{rule.name}\n{self.description(index)}")
        if cycle is not None:
            box = replace(box, title=f"↻ {title}", note=f"{box.note}, cycle {cycle + 1}", outline="warning")
            box = replace(box, fill="page" if self._run else "warning_fill", note_tone="warning")
        if self._run:
            outcome = rule_outcome(self._player, index, rule)
            box = replace(box, note=outcome.text, note_tone=outcome.tone)
            if fill := _FILLS.get(outcome.tone):
                return replace(box, fill=fill, outline=outcome.tone)
            return replace(box, tone="muted")
        return box

    def _field(self, name: str) -> DiagramBox:
        tip = f"{name}\n{self.description(name)}"
        box = DiagramBox(name, name, tone="name", fill="panel", outline="line", is_round=True, tip=tip)
        if self._run is None or self._facts is None:
            return box
        old, new = (value_in(each, tuple(name.split("."))) for each in (self._run.timeline.start, self._facts))
        if new is ABSENT:
            return box
        timeline, path = self._run.timeline, tuple(name.split("."))
        was, now = (words_at(timeline, path, each, may_round=True) or value_words(each) for each in (old, new))
        if old is ABSENT or is_same(old, new):
            return replace(box, note=now)
        return replace(box, note=f"{was} → {now}", note_tone="text", fill="selected")

    def _more(self, hidden: _HiddenNeighbours, count: int) -> DiagramBox:
        tip = f"Double-click to see more of what comes {hidden.side} {self.name(hidden.node)}."
        return DiagramBox(hidden, f"{count:,} more", tone="accent", is_round=True, is_dashed=True, tip=tip)

    def _arrow(self, link: GraphLink, *, is_two_way: bool) -> Arrow:
        source, target = self.name(link.source), self.name(link.target)
        if is_two_way:
            tip = f"“{source}” reads and writes {target}."
        elif link.through:
            tip = f"“{source}” wakes “{target}” through {listing(link.through)}."
        elif link.kind == "wakes":
            tip = f"A change of {source} wakes “{target}”."
        else:
            tip = f"“{target}” reads {source}." if link.kind == "reads" else f"“{source}” writes {target}."
        return Arrow(link.source, link.target, *_ARROW_STYLES[_style_of(link)], tip=tip, is_two_way=is_two_way)

    def description(self, node: Node) -> str:
        """What the node's arrows say, in words."""
        verbs = ("Written by", "Read by") if isinstance(node, str) else ("Reads", "Writes")
        parts = [
            (verbs[0], self._graph.neighbours(node, "before")),
            (verbs[1], self._graph.neighbours(node, "after")),
            ("Wakes", [] if isinstance(node, str) else self._graph.neighbours(node, "after", with_fields=False)),
        ]
        return " ".join(f"{verb} {listing([*map(self.name, nodes)])}." for verb, nodes in parts if nodes)

    def folder_description(self, rules: Sequence[int]) -> str:
        """What a folder's rules read and write between them."""
        sides: dict[str, Side] = {"Reads": "before", "Writes": "after"}
        parts = {
            verb: dict.fromkeys(n for at in rules for n in self._graph.neighbours(at, side))
            for verb, side in sides.items()
        }
        return " ".join(f"{verb} {listing([*map(self.name, nodes)])}." for verb, nodes in parts.items() if nodes)


def _heading(folder: str) -> DiagramBox | None:
    tip = f"The folder {folder}. Double-click to close it."
    return DiagramBox(folder, f"▾ {folder}", tone="accent", fill="panel", outline="panel", tip=tip) if folder else None


class _FolderBar(QWidget):
    """Chooses the folder that the graph keeps to, and knows which are closed. It is hidden where there are none."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.only = ""
        self.closed: frozenset[str] = frozenset()
        self._paths = [""]
        self._box = combo_box("Folder to show", least_characters=22)
        self._box.setMinimumWidth(1)
        self._box.activated.connect(lambda at: self._choose(self._paths[at], self.closed))
        close = button("Close all folders", lambda: self._choose(self.only, frozenset(self._paths)))
        open_ = button("Open all folders", lambda: self._choose(self.only, frozenset()))
        self.setLayout(
            row(Label("Show", "muted"), self._box, close, open_, STRETCH, margins=(16, 2, 14, 2), spacing=10)
        )
        self.hide()

    def offer(self, folders: Sequence[str]) -> None:
        self._paths = ["", *folders]
        set_entries(self._box, ["All rules", *(f"Only {each}" for each in folders)])
        self.keep_to(self.only)
        self.setVisible(bool(folders))

    def keep_to(self, folder: str) -> None:
        self.only = folder if folder in self._paths else ""
        self._box.setCurrentIndex(self._paths.index(self.only))

    def _choose(self, only: str, closed: frozenset[str]) -> None:
        self.only, self.closed = only, closed
        self.changed.emit()


class _Legend(QWidget):
    """Says what each kind of arrow in view means."""

    def __init__(self) -> None:
        super().__init__()
        named(self, "Kinds of arrow")
        self._kinds: list[str] = []

    def show_kinds(self, links: Sequence[GraphLink]) -> None:
        used = set(map(_style_of, links))
        self._kinds = [each for each in _ARROW_STYLES if each in used]
        self.updateGeometry()
        self.update()

    def _width_of(self, kind: str) -> int:
        return _LINE + 5 + self.fontMetrics().horizontalAdvance(kind) + _GAP

    def sizeHint(self) -> QSize:
        return QSize(sum(map(self._width_of, self._kinds)), self.fontMetrics().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            left, middle = 2, self.height() / 2
            for kind in self._kinds:
                painter.setPen(pen(*_ARROW_STYLES[kind]))
                painter.drawLine(QPointF(left, middle), QPointF(left + _LINE, middle))
                paint_text(painter, self.rect().adjusted(left + _LINE + 5, 0, 0, 0), kind, "muted")
                left += self._width_of(kind)


class GraphPanel(Panel):
    """Shows the whole graph, or the neighbourhood of one rule or member."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.job = LatestJob(self, cuts_short=True)
        self._graph: RuleGraph | None = None
        self._place: object = None
        self._asked: object = None  # the check whose graph is shown, or being made
        self._centre: Node | None = None  # of the neighbourhood, which follows the selected rule
        self._selected: int | None = None
        self._widened: Counter[tuple[Node, Side]] = Counter()
        self._drawn: object = None
        self._names: dict[str, Node] = {}
        self._whole: tuple[object, Subgraph | None] = None, None  # what it was made from, and None if it is too large
        self._folders = _FolderBar()
        self._folders.changed.connect(self._show_folders)
        self.diagram = Diagram("Graph of the rules")
        self.diagram.visited.connect(self._visit)
        self.diagram.chosen.connect(self._choose)
        self._nearby = check_box(
            "Nearby only", tip="Show only what leads to the chosen rule or member, and what follows"
        )
        self._fields = check_box("Members", tip="Without members, an arrow means that one rule wakes another")
        self._fields.setChecked(True)
        self._nearby.clicked.connect(lambda: self._centre_on(self.diagram.current))
        self._fields.clicked.connect(self._draw)
        self._cycles = named(button("", self._next_cycle), "Go to the next cycle")
        self._summary = named(ElidedLabel(look="muted"), "About the graph")
        self._legend = _Legend()
        self._saver = named(button("", self._save), "Save picture…")
        self._matches = QStringListModel(self)
        foot = row(self._summary, self._legend, margins=(16, 2, 14, 4), spacing=12, grow=[self._summary])
        self._body = boxed(column(boxed(self._tools()), self._folders, self.diagram, boxed(foot), spacing=0))
        words = "Once there are active rules, this shows which members they read and write, and which rule wakes which."
        self._hint = Hint(words, action_button(context.actions["add_rule"], text="+ Rule"))
        self.setLayout(column(self._body, self._hint))
        self.setMinimumWidth(1)  # the tools give way, so that the diagram never scrolls with them
        self.setFocusProxy(self.diagram)
        context.on_reveal(Spot.GRAPH, self.setFocus)
        context.follow(self._refresh)

    def _tools(self) -> QLayout:
        find = search_box("Find in the graph", "Find by name")
        find.setMaximumWidth(190)
        completer = QCompleter(self._matches, self)
        completer.setFilterMode(Qt.MatchFlag.MatchContains)
        completer.setCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
        completer.activated.connect(self._find)
        find.setCompleter(completer)
        find.returnPressed.connect(lambda: self._find(find.text()))
        zooms = self.diagram.zoom_buttons()
        parts = (find, self._nearby, self._fields, self._cycles, STRETCH, *zooms, self._saver)
        return row(*parts, margins=(16, 6, 8, 2), spacing=4)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._saver.setText("Save…" if self.width() < _NARROW_LINES * line_height() else "Save picture…")

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def _refresh(self) -> None:
        if not self.isVisible():
            return
        checks, item = self._checks, self._workspace.selection.item
        if checks.subject.place != self._place:
            self._place = checks.subject.place
            self._graph = self._centre = self._asked = self._drawn = None
            self._folders.only, self._folders.closed = "", frozenset()
            self.job.cancel()
            self.diagram.show_diagram((), ())
            self._summary.say("Working out the graph…")
        if (checked := checks.fresh) and checked is not self._asked:
            self._asked = checked
            self.job.start(lambda _: (RuleGraph(checked), _folders_in_use(checked)), lambda made: self._accept(*made))
        selected = item[1] if item and item[0] == "rule" else None
        if selected != self._selected:
            self._selected = selected
            if selected != self.diagram.current:  # or the graph would move away from under the click
                self._centre_on(selected)
        is_empty = self._workspace.vocabulary is not None or not any(e.active for e in self._workspace.ruleset.rules)
        self._hint.setVisible(is_empty)
        self._body.setVisible(not is_empty)
        self._draw()

    def _accept(self, graph: RuleGraph, folders: dict[str, int]) -> None:
        size = len(graph.rules) + len(graph.fields)
        self._folders.offer([*folders])
        can_fit = size <= _MOST_NODES or bool(folders)
        if self._graph is None and size > _SMALL and folders:
            self._folders.closed = frozenset(each for each, count in folders.items() if count < len(graph.rules))
            self._nearby.setChecked(len({*graph.folded(self._folders.closed).values()}) > _SMALL)
        elif self._graph is None or not can_fit:
            self._nearby.setChecked(size > _SMALL)
        self._nearby.setEnabled(can_fit)
        self._graph = graph
        self._names = {each: each for each in graph.fields} | {e.rule.name: e.index for e in graph.rules.values()}
        self._matches.setStringList(sorted(self._names, key=str.casefold))
        self._cycles.setText(f"↻ {counted(len(graph.cycles), 'cycle')}")
        self._cycles.setVisible(bool(graph.cycles))
        self._centre_on(self._centre if isinstance(self._centre, str) else self._selected)

    def _centre_on(self, node: object) -> None:
        if not (graph := self._graph):
            return
        if isinstance(node, ClosedFolder):
            node = next(iter(graph.folded(only=node.path)), None)
        wanted = node if isinstance(node, int | str) and (node in graph.rules or node in graph.fields) else None
        self._centre = next(iter(graph.rules), None) if wanted is None else wanted
        if isinstance(wanted, str):
            self._fields.setChecked(True)
        self._widened.clear()
        self.diagram.mark(self._shown_as(graph, wanted))
        self._draw()

    def _shown_as(self, graph: RuleGraph, node: Node | None) -> Node | None:
        """The node, or the closed folder that hides it."""
        if self._nearby.isChecked() or not isinstance(node, int):
            return node
        return folder_hiding(graph.rules[node].rule.folder, self._folders.closed, self._folders.only) or node

    def _show_folders(self) -> None:
        self._nearby.setChecked(False)
        self._centre_on(self._selected)

    def _open_folder(self, graph: RuleGraph, folder: str) -> None:
        """Opens it where it is or, if that would be too much to read, by itself."""
        self._folders.closed -= {folder}
        if self._whole_part(graph) is None:
            self._folders.keep_to(folder)
        self._centre_on(ClosedFolder(folder))

    def _close_folder(self, folder: str) -> None:
        if is_within(self._folders.only, folder):
            self._folders.keep_to("")
        self._folders.closed |= {folder}
        self._nearby.setChecked(False)
        self.diagram.mark(ClosedFolder(folder))
        self._draw()

    def _draw(self) -> None:
        graph, player = self._graph, self._player
        if graph is None or self._centre is None or graph.checked is not self._checks.fresh:
            return
        switches = self._nearby.isChecked(), self._fields.isChecked(), self._folders.closed, self._folders.only
        inputs = graph, switches, self._centre, self._widened.total(), player.recording, player.position, player.action
        if inputs != self._drawn:
            self._drawn = inputs
            drawing = _Drawing(graph, player)
            part = self._part(graph, drawing, self._centre)
            self.diagram.show_diagram(drawing.boxes(part), drawing.arrows(part))
            self._legend.show_kinds(part.links)
            self._summary.say(_summary(graph, part))

    def _whole_part(self, graph: RuleGraph) -> Subgraph | None:
        """The graph with its folders as they were chosen, unless that is too much to read."""
        closed, only, with_fields = self._folders.closed, self._folders.only, self._fields.isChecked()
        if (inputs := (graph, closed, only, with_fields)) != self._whole[0]:
            folded = graph.folded(closed, only)
            whole = graph.whole(folded, with_fields=with_fields) if len({*folded.values()}) <= _MOST_NODES else None
            fits = whole and len(whole.nodes) <= _MOST_NODES and len(whole.links) <= _MOST_LINKS
            self._whole = inputs, whole if fits else None
        return self._whole[1]

    def _part(self, graph: RuleGraph, drawing: _Drawing, centre: Node) -> Subgraph:
        with_fields = self._fields.isChecked()
        if not self._nearby.isChecked():
            if whole := self._whole_part(graph):
                return whole
            self._nearby.setChecked(True)
            self.diagram.mark(centre)
            self._workspace.announced.emit("The whole graph has too much to read, so it shows what is nearby.")
        self._folders.keep_to("")  # what is nearby may be in any folder
        if isinstance(centre, str) and not with_fields:
            rules = graph.neighbours(centre, "before") + graph.neighbours(centre, "after")
            centre = rules[0]

        def breadth(node: Node, side: Side, count: int) -> int:
            usual = 2 * _BREADTH if node == centre else _BREADTH if count < _NEARBY else 0
            return usual + _FURTHER * self._widened[node, side]

        return graph.around(centre, breadth, drawing.has_fired, with_fields=with_fields)

    def _visit(self, key: object) -> None:
        if self._graph and isinstance(key, int | str) and self._graph.checked is self._checks.fresh:
            if isinstance(key, int):
                self._workspace.select(("rule", key))
            self._summary.say(_Drawing(self._graph, self._player).description(key))
        elif self._graph and isinstance(key, ClosedFolder) and (whole := self._whole[1]) and key in whole.held:
            self._summary.say(_Drawing(self._graph, self._player).folder_description(whole.held[key]))

    def _choose(self, key: object) -> None:
        if self._graph and isinstance(key, ClosedFolder):
            self._open_folder(self._graph, key.path)
        elif isinstance(key, FrameHeading):
            self._close_folder(str(key.group))
        elif isinstance(key, _HiddenNeighbours):
            self._widened[key] += 1
            self.diagram.mark(key.node)
            self._draw()
        elif isinstance(key, int):
            self._visit(key)
            self._workspace.reveal(Spot.RULES)
        else:
            self._nearby.setChecked(True)
            self._centre_on(key)

    def _find(self, text: str) -> None:
        found = [text] if text in self._names else [e for e in self._names if text.strip().casefold() in e.casefold()]
        if found:
            self._go_to(self._names[found[0]])
        else:
            self._summary.say(f"No active rule, and no member that one uses, is named like “{text}”.")

    def _next_cycle(self) -> None:
        if graph := self._graph:
            current = self.diagram.current
            number = graph.cycle_of.get(current, -1) if isinstance(current, int) else -1
            self._go_to(graph.cycles[(number + 1) % len(graph.cycles)][0])

    def _go_to(self, node: Node) -> None:
        if self._graph and isinstance(node, int):
            folder = self._graph.rules[node].rule.folder
            self._folders.closed -= {*lineage(folder)}
            if not is_within(folder, self._folders.only):
                self._folders.keep_to("")
        elif self._folders.isVisible() and node not in self.diagram.boxes:
            self._nearby.setChecked(True)
        self._centre_on(node)
        self._visit(node)
        self.diagram.setFocus()

    def _save(self) -> None:
        file = self._workspace.document.file
        name = re.sub(r"[^\w -]", "_", ruleset_title(self._workspace.ruleset))
        self.diagram.save((file.path.parent if file else Path.cwd()) / name)


def _folders_in_use(checked: Checked) -> dict[str, int]:
    """The folders that hold active rules, in the tree's order, each with how many."""
    outline = Outline(checked.ruleset, only={("rule", each.index) for each in checked.agenda})
    return {each: outline.sizes[each] for each in outline.entries() if isinstance(each, str)}


def _summary(graph: RuleGraph, part: Subgraph) -> str:
    shown = sum(isinstance(each, int) for each in part.nodes) + sum(map(len, part.held.values()))
    rules = counted(len(graph.rules), "active rule")
    if graph.checked.errors:
        return "Some rules have errors, so arrows may be missing."
    advice = f"Double-click a {'folder' if part.held else 'rule'} to open it."
    return f"{rules if shown == len(graph.rules) else f'{shown:,} of {rules}'}. {advice}"
