"""The editor of a decision table."""

from __future__ import annotations

from dataclasses import replace

from PySide6.QtWidgets import QSizePolicy, QWidget

from composer.document.table_edits import Area
from composer.panels.rule_editor.table_grid import GridView, fixed_choices
from composer.state.context import Context
from composer.state.workspace import Spot
from composer.widgets.controls import ElidedLabel, UnscrolledComboBox, action_button, button, menu_text, named, styled
from composer.widgets.item_views import line_height
from composer.widgets.layouts import STRETCH, Hint, column, row
from engine.assistance.quick_fixes import MissingMember, missing_member
from engine.assistance.snippets import Snippet
from engine.model import types
from engine.model.documents import Rule
from engine.model.tables import HEADING, HIT_POLICIES, Column, DecisionTable
from engine.model.words import listing

_EMPTY = (
    "A table has If columns, which each row tests, and Then columns, which a matching row sets. "
    "Add them above, or paste cells from Excel with headings such as “if Region” and “then Shipping”."
)


class TableEditor(QWidget):
    """The grid, with its hit policy and tools above it and a line of help below."""

    def __init__(self, context: Context) -> None:
        super().__init__()
        self._context = context
        self._grid, actions = context.grid, context.actions
        self._hit = named(UnscrolledComboBox(), "Hit policy")
        self._hit.addItems([each.label for each in HIT_POLICIES.values()])
        self._hit.activated.connect(self._choose_policy)
        self._view = GridView(context)
        self._view.setMinimumHeight(line_height() * 6)
        self._view.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)
        self._empty = Hint(_EMPTY, action_button(actions["paste_cells"], text="Paste from Excel"))
        self._help = named(ElidedLabel(look="muted"), "About this cell")
        self._add_test = action_button(actions["add_if_column"], text="+ If column")
        self._enlarge = action_button(actions["enlarge_table"], text="Enlarge")
        actions["enlarge_table"].toggled.connect(lambda is_on: self._enlarge.setText("Shrink" if is_on else "Enlarge"))
        add_result = action_button(actions["add_then_column"], text="+ Then column")
        tools = row(self._hit, STRETCH, self._add_test, add_result, self._enlarge, spacing=8)
        self._lacking: MissingMember | None = None
        add_member = button("", lambda: context.workspace.reveal(Spot.NEW_MEMBER, self._lacking))
        self._add_member = named(add_member, "Add the member")
        below = row(self._help, self._add_member, spacing=8)
        self.setLayout(column(tools, self._empty, self._view, below, grow=[self._empty, self._view]))
        for signal in (self._grid.area_changed, self._grid.marks_changed):
            signal.connect(self._explain)

    def show_table(self, table: DecisionTable) -> None:
        self._hit.setCurrentText(table.policy.label)
        self._hit.setEnabled(self._grid.can_edit)
        self._empty.setVisible(not table.columns)
        self._view.setVisible(bool(table.columns))
        self._view.show_table(table)
        self._explain()

    def focus(self, cell: tuple[int, int] | None = None) -> None:
        (self._view if self._view.isVisible() else self._add_test).setFocus()
        if cell:
            self._view.go_to(Area.of(max(cell[0], 0), cell[1]))

    def _choose_policy(self, index: int) -> None:
        if table := self._grid.table:
            self._grid.edit("change of hit policy", replace(table, hit=[*HIT_POLICIES][index]))

    def _explain(self) -> None:
        grid = self._grid
        top, left = grid.area.rows.start, grid.area.columns.start
        self._lacking = self._first_lacking()
        self._add_member.setVisible(self._lacking is not None)
        self._add_member.setText(menu_text(f"Add the member {self._lacking.name}…") if self._lacking else "")
        if fault := grid.diagnostic_at(HEADING, left) or grid.diagnostic_at(top, left):
            styled(self._help, fault.severity).say(f"{'✕' if fault.severity == 'error' else '⚠'} {fault.message}")
        else:
            columns = grid.table.columns if grid.table else ()
            styled(self._help, "muted").say(self._advice(columns[left]) if left < len(columns) else "")

    def _first_lacking(self) -> MissingMember | None:
        """The first member that a heading names and its fact lacks. The cells give it a type."""
        grid, checked, rule = self._grid, self._context.checks.fresh, self._context.workspace.item
        if checked and grid.table and grid.can_edit and isinstance(rule, Rule):
            for at, each in enumerate(grid.table.columns):
                fault = grid.diagnostic_at(HEADING, at)
                if fault and (found := missing_member(Snippet(checked, each.text, "value", rule.slots), fault)):
                    return replace(found, type=grid.value_type(each) or found.type, is_set=each.part == "then")
        return None

    def _advice(self, heading: Column) -> str:
        type_ = self._grid.value_type(heading)
        choices = listing(fixed_choices(type_))
        if heading.part == "then":
            what = f"One of {choices}" if choices else "Text" if type_ is types.STRING else "A value or a calculation"
            return f"{what}. Blank changes nothing."
        if type_ in types.NUMBERS:
            return "For example 5, or >= 100, or [0..50) for 0 up to but not 50. Blank is any."
        if type_ is types.DATETIME:
            return "For example >= 2024-01-31, or [2024-01-01..2024-12-31]. Blank is any."
        return f"{choices or 'A value'}; several with commas, or not(…). Blank is any."
