"""The results of the rules on the test facts, or why there are none."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QModelIndex, QPoint, QSize, Qt, Signal
from PySide6.QtWidgets import QMenu, QSizePolicy

from composer.commands.fact_types import FactTypeCommands
from composer.document.xml_changes import changed_nodes
from composer.panels.facts.nodes import FactNode
from composer.panels.facts.value_view import ValueView, folded_row, paged
from composer.state.context import Context
from composer.state.results import RunResults
from composer.state.why_questions import AboutValue
from composer.state.workspace import Spot
from composer.widgets.controls import ElidedLabel, Message, add_menu_item, button, menu_text, named, styled
from composer.widgets.item_views import TOP, Cell, Row, line_height
from composer.widgets.layouts import STRETCH, column, row
from composer.widgets.panel import Panel, heading
from composer.widgets.prompts import cancellable
from composer.wording import fact_words, start_error_words
from engine.debugging.changes import Items, path_words
from engine.facts.display import has_formats
from engine.facts.values import ABSENT
from engine.model.errors import CheckError, RuleError
from engine.model.words import counted, shortened

if TYPE_CHECKING:
    from engine.debugging.outcomes import FinalValue

_UNFOLDED = 6
_MOST_IN_VIEW = 12
_LONGEST_CAUSE = 170
_MORE = ("more",)  # the key of the folded row


class _ResultRows:
    """Makes the rows of a run's results. A row's subject is its FactNode."""

    def __init__(self, results: RunResults, is_stale: bool) -> None:
        self._values, self._checked = results.outcome.values or (), results.checked
        self._earlier = {} if is_stale else results.earlier
        self._tone = "faint" if is_stale else "text"

    def top(self) -> list[Row]:
        count = len(self._values)
        if count <= _UNFOLDED + 1:
            return [*map(self._row_at, range(count))]
        changed = sum(each.path in self._earlier for each in self._values[_UNFOLDED:]) if self._earlier else 0
        rest = partial(paged, range(_UNFOLDED, count), self._row_at, 1)
        more = folded_row(f"{count - _UNFOLDED:,} more", _MORE, rest, note=f"{changed:,} changed" * bool(changed))
        return [*map(self._row_at, range(_UNFOLDED)), more]

    def _row_at(self, number: int) -> Row:
        result = self._values[number]
        path, key, place = result.path, str(result.path[0]), result.place(self._checked)
        title = path_words((fact_words(key) if result.fact else key, *path[1:]))
        node = FactNode(path, result.value, place.type, place.member, shown=place.shown)
        if result.is_document or (result.fact and len(path) == 1):
            return self._whole_row(result, node, title)
        made = replace(self._row(node, title), key=path)
        value = made.cells[1]
        if path in self._earlier:
            was = node.was(self._earlier[path])
            value = replace(value, is_bold=True, note=was, note_tone="warning")
            tip = f"{node.tip(title)}\nBefore the last edit, it {was}." if was != "changed" else made.tip
            return replace(made, cells=(made.cells[0], value), fill="warning_fill", tip=tip)
        if not result.is_set:
            value = replace(value, tone="faint" if self._tone == "faint" else "muted")
            return replace(made, cells=(made.cells[0], value), tip=f"{node.tip(title)}\nNo rule set it in this run.")
        return made

    def _whole_row(self, result: FinalValue, node: FactNode, title: str) -> Row:
        """The row of a fact that was asserted or retracted, or of an XML document."""
        key, is_changed = str(result.path[0]), result.path in self._earlier
        old = result.start
        made = self._row(node, title)
        words, children = "+ asserted" if node.is_container else node.words, made.children
        if result.value is ABSENT:
            words = "✕ retracted"
        elif result.is_document:
            words, children = "XML", partial(self._node_rows, old, result.value) if isinstance(old, str) else None
        value = Cell(
            words, "faint" if self._tone == "faint" else "muted", note="changed" * is_changed, note_tone="warning"
        )
        is_open = made.starts_open and isinstance(result.value, dict)
        cells = Cell(title, self._tone), value
        return Row(cells, result.path, node, "warning_fill" * is_changed, key, children, is_open)

    def _node_rows(self, old: str, new: str) -> list[Row]:
        changes = changed_nodes(old, new)

        def row_at(number: int) -> Row:
            path, text = changes[number].path, changes[number].new
            return Row((Cell(path, self._tone), Cell(text, self._tone)), path, tip=f"{path}: {text}")

        return paged(range(len(changes)), row_at, 1)

    def _row(self, node: FactNode, title: str = "") -> Row:
        def below() -> list[Row]:
            nodes = node.children()
            return paged(range(len(nodes)), lambda at: self._row(nodes[at]))

        is_faint = node.is_blank or (node.is_container and not node.is_inline)
        return Row(
            (
                Cell(title or node.title, self._tone),
                Cell(node.words, "muted" if is_faint and self._tone == "text" else self._tone),
            ),
            node.key,
            node,
            tip=f"{node.tip(title)}\nClick to see why.",
            children=below if node.has_children else None,
            starts_open=node.starts_open and not node.is_inline,
        )


class _ResultsView(ValueView):
    """A tree that asks for the height of its rows, and no more."""

    def __init__(self) -> None:
        super().__init__("Results")
        self.setAccessibleDescription("Press Enter on a result to see why it is so.")
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Maximum)
        for signal in (self.expanded, self.collapsed, self.rows.rowsInserted, self.rows.rowsRemoved):
            signal.connect(lambda *_: self.updateGeometry())

    def sizeHint(self) -> QSize:
        return QSize(0, min(self._count(TOP), _MOST_IN_VIEW) * (line_height() + 10) + 4)

    def minimumSizeHint(self) -> QSize:
        return QSize(0, min(self.rows.rowCount(), 2) * (line_height() + 10) + 4)

    def _count(self, parent: QModelIndex) -> int:
        rows = [self.rows.index(at, 0, parent) for at in range(min(self.rows.rowCount(parent), _MOST_IN_VIEW))]
        return len(rows) + sum(self._count(each) for each in rows if self.isExpanded(each))


class ResultsPanel(Panel):
    """The results, which stay in view, greyed, while they are out of date."""

    asking = Signal()  # a question about a result is about to start the debugger
    value_wanted = Signal(str)  # the user is to mend the test facts, about which an error says this
    stand_ins_wanted = Signal()

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._results = context.results
        self._shown: object = None
        self._remedy: Callable[[], object] | None = None
        self._state = named(ElidedLabel(look="muted"), "State of the results")
        self._cause = named(Message(), "Why there are no results")
        self._way = button("Way to the cause", lambda: self._remedy and self._remedy())
        self.tree = _ResultsView()
        self.tree.clicked.connect(self._ask)
        self.tree.entered_by_key.connect(self._ask)
        self.tree.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.tree.customContextMenuRequested.connect(self._offer)
        self._menu = QMenu(self)
        notes = column(self._cause, row(self._way, STRETCH), margins=(14, 0, 8, 0), spacing=0)
        self.setLayout(column(heading("RESULTS", self._state), self.tree, notes, spacing=0))
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        self._results.changed.connect(self._refresh)
        self._refresh()

    def focus(self) -> None:
        (self._way if self._remedy else self.tree).setFocus()

    def _refresh(self) -> None:
        results = self._results
        latest, good = results.latest, results.last_good
        if (shown := (id(latest), id(good), results.obstacle)) == self._shown and not latest:
            return
        self._shown, is_stale = shown, good is not latest
        rows = _ResultRows(good, is_stale).top() if good else []
        self.tree.rows.show(rows)
        self.tree.setVisible(bool(rows))
        state = "Out of date" if good and is_stale else "Working…" if latest is None else "Live" if good else ""
        styled(self._state, "warning" if good and latest and is_stale else "muted").setText(
            "" if results.obstacle else f"{state} "
        )
        self._state.setToolTip("The rules run again on the test facts after each edit.")
        if latest or results.obstacle or not good:  # a cause stays while the next run is made, so that nothing jumps
            self._explain(*self._obstacle(latest))

    def _explain(self, cause: str = "", look: str = "muted", way: str = "", remedy: Any = None) -> None:
        self._cause.say(shortened(cause, _LONGEST_CAUSE), look)
        self._remedy = remedy
        named(self._way, way or "Way to the cause").setText(menu_text(way))
        self._way.setVisible(bool(way))

    def _obstacle(self, latest: RunResults | None) -> tuple[Any, ...]:
        """Why there are no results, the look of those words, and the way on: its wording, and what it does."""
        run = self._context.actions["run"].trigger
        if self._results.obstacle == "no rules":
            return ("What the rules set will show here, once there is a rule.",)
        if self._results.obstacle == "host":
            return "A host module is loaded, so the rules run only when you ask.", "muted", "Run them", run
        if latest is None or latest.outcome.values:
            return ()
        if latest.outcome.values is not None:
            return ("The rules set nothing for these facts.",)
        if latest.outcome.error is None:
            return "This run is too long to repeat after each edit.", "muted", "Run it", run
        if latest.premature_read:
            order = self._context.actions["order_by_dependencies"].trigger
            return f"✕ {latest.premature_read}", "error", "Order by dependencies…", order
        cause, *way = self._failure(latest.outcome.error, latest.outcome.has_started)
        return f"✕ {cause}", "error", *way

    def _failure(self, error: RuleError, has_started: bool) -> tuple[str, str, Callable[[], object]]:
        if isinstance(error, CheckError):
            cause = f"The rules have {counted(len(error.diagnostics), 'error')}."
            return cause, "Show the problems", partial(self._workspace.reveal, Spot.PROBLEMS)
        if error.kind == "MissingMethod":
            return error.message, "Give a stand-in", self.stand_ins_wanted.emit
        if error.kind == "MissingValue" or not has_started:
            return start_error_words(error), "Go to the value", partial(self.value_wanted.emit, error.message)
        where = f"“{error.rule}”: " if error.rule and f"“{error.rule}”" not in error.message else ""
        return where + error.message, "Show where it stops", self._show_failure

    def _show_failure(self) -> None:
        self._player.stop()
        self._player.ensure_run()

    def _ask(self) -> None:
        index = self.tree.currentIndex().siblingAtColumn(0)
        if not isinstance(node := self.tree.current_subject, FactNode):
            self.tree.setExpanded(index, not self.tree.isExpanded(index))
            return
        if self._player.source:  # which debugs other facts
            self._player.stop()
        self.asking.emit()
        self._player.go_to(len(self._player.steps), select_rule=False)
        self._workspace.reveal(Spot.WHY, AboutValue(node.path, node.is_name))

    def _offer(self, point: QPoint) -> None:
        node, good = self.tree.current_subject, self._results.last_good
        if not (isinstance(node, FactNode) and good):
            return
        self._menu.clear()
        add_menu_item(self._menu, "Why is it so?", self._ask)
        if node.member and has_formats(node.declared) and not isinstance(node.value, dict):
            first, *path = (each for each in node.path if isinstance(each, str))
            start = next((each.fact for each in good.outcome.values or () if each.path[0] == first), "") or first
            example = None if isinstance(node.value, Items) or node.is_blank else node.value
            choose = partial(FactTypeCommands(self._context, self).set_format, (start, *path), example)
            add_menu_item(self._menu, "Display format…", cancellable(choose)).setEnabled(
                not self._workspace.document.is_read_only
            )
        self._menu.popup(self.tree.viewport().mapToGlobal(point))
