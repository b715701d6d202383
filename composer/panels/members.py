"""The Facts and Terms tabs, which list the names that rules can use, and the question of a type that is left open."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial

from PySide6.QtCore import QMimeData, QModelIndex, QPoint, Qt, Signal
from PySide6.QtGui import QAction, QContextMenuEvent, QDrag, QMouseEvent
from PySide6.QtWidgets import QApplication, QLayout, QMenu, QWidget

from composer.commands.fact_types import FactTypeCommands, MemberPath, held_fact
from composer.commands.terms import TermCommands, TermOwner
from composer.state.context import Context
from composer.state.workspace import Spot, Workspace
from composer.widgets.controls import ElidedLabel, Label, action_button, add_menu_item, button, menu_button, named
from composer.widgets.item_views import PADDING, Cell, Index, Row, Tree
from composer.widgets.layouts import boxed, column
from composer.widgets.panel import Hint, Panel, heading, with_own_keys
from composer.widgets.prompts import cancellable
from composer.wording import LIKELY_NUMBERS, TYPE_CHOICES, choice_words, type_words
from engine.assistance.symbols import Symbol, member_symbol
from engine.facts.display import has_formats
from engine.facts.json_codec import json_text, json_value
from engine.facts.xml.declarations import undeclared_xml_facts
from engine.language.checking.rulesets import Checked
from engine.language.declarations import declaration_of, member_line
from engine.language.syntax.literals import word_text
from engine.language.syntax.printer import name_text, term_text
from engine.language.type_traversal import reachable_facts
from engine.model import types
from engine.model.documents import Rule, Term, ValueSet
from engine.model.types import NO_DEFAULT, EnumType, FactMember, FactType, ListType, MapType, Nullable, Primitive

_HARMLESS = ("Find uses", "Show its vocabulary")  # all that a published version offers
_READINGS = {
    True: ("Read afresh each time", "SideEffects is true: a rule always sees the current value."),
    False: ("Read once and keep", "SideEffects is false: kept until a rule sets it, or asserts or updates its fact."),
}

_WORKED_OUT = "≈"
_MOST_OPENED_FACTS = 12
_MOST_OPENED_TERMS = 30  # of a vocabulary

_MENU = (
    "add_member",
    "add_fact_type",
    "add_enum",
    "reload_types",
    "choose_schema",
    "choose_host",
    "forget_types",
)
_TERMS_MENU = ("add_term", "add_values", "choose_vocabularies", "newer_vocabulary", "share_terms")


@dataclass(frozen=True, slots=True)
class _TermEntry:
    """The subject of a term's row. `text` is what goes into an editor, and `actions` is its menu, by wording."""

    text: str = ""
    actions: Mapping[str, Callable[[], object]] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class _MemberEntry:
    """The subject of a row for a fact type or an enum, or what `path` leads to in it. The root fact has no name."""

    type_name: str
    path: MemberPath = ()
    text: str = ""  # as a rule spells it
    owner: FactType | None = None  # the fact itself, or the one that has the member; None for an enum


class _MemberMenu(QMenu):
    """What can be done with a row."""

    def __init__(self, parent: QWidget, workspace: Workspace, commands: FactTypeCommands) -> None:
        super().__init__(parent)
        self._workspace, self._commands = workspace, commands
        named(self, "Types").setToolTipsVisible(True)

    def fill(self, checked: Checked, entry: _MemberEntry | _TermEntry, insert: Callable[[], None]) -> None:
        self.clear()
        if entry.text:
            self._offer("Insert in the rule", insert)
        if isinstance(entry, _TermEntry):
            for text, command in entry.actions.items():
                self._offer(text, command)
        elif entry.owner is None:
            self._offer_for_enum(checked, entry)
        elif entry.path:
            self._offer_for_member(checked, entry, entry.owner)
        else:
            self._offer_for_fact(checked, entry.type_name, entry.owner)

    def _offer_for_enum(self, checked: Checked, entry: _MemberEntry) -> None:
        commands, enum = self._commands, entry.type_name
        is_ours = any(each.name == enum for each in checked.ruleset.enums)
        if is_ours:
            self._offer("Add choice…", partial(commands.add_value, enum))
        if entry.path:
            symbol, delete = Symbol("value", entry.path[0], enum), partial(commands.delete_value, enum, *entry.path)
        else:
            symbol, delete = Symbol("type", enum), partial(commands.delete_type, enum)
        self._offer_for_name(symbol, delete if is_ours else None)

    def _offer_for_fact(self, checked: Checked, name: str, fact: FactType) -> None:
        commands, declared = self._commands, declaration_of(checked, fact)
        self._offer("Add member…", partial(commands.add_member, name))
        if checked.scope.has_working_memory:
            instances = "not set" if declared.instances is None else f"{declared.instances:,}"
            selectivity = "not set" if declared.selectivity is None else f"{declared.selectivity}%"
            self.addSeparator()
            self._offer(f"How many to expect (Instances): {instances}…", partial(commands.set_instances, name))
            self._offer(f"How many pass (Selectivity): {selectivity}…", partial(commands.set_selectivity, name))
        is_ours = fact in checked.scope.declarations
        if is_ours or name:
            delete = partial(commands.delete_type, fact.name) if is_ours else None
            self._offer_for_name(Symbol("type", fact.name), delete)

    def _offer_for_member(self, checked: Checked, entry: _MemberEntry, owner: FactType) -> None:
        commands, fact, path = self._commands, entry.type_name, entry.path
        member = owner.members.get(path[-1])
        start = checked.scope.find(fact) if fact else checked.root
        is_declared = isinstance(start, FactType) and member_line(checked, start, path).type is not None
        if member:
            is_open = member.is_inferred or member.type is types.UNKNOWN
            # A schema describes the facts that will really come, so a choice made here could not override it.
            if is_open or is_declared:
                self._offer("Change type or starting value…", partial(commands.change_member, fact, path))
            if has_formats(member.type) and (not fact or checked.scope.has_working_memory):
                self._offer("Display format…", partial(commands.set_format, (*filter(None, [fact]), *path)))
            if held_fact(member):
                self._offer("Add member…", partial(commands.add_member, fact, path))
            self.addSeparator()
            for choice in TYPE_CHOICES if is_open and isinstance(member.type, Primitive) else ():
                self._offer(choice_words(choice), partial(commands.choose_type, (*filter(None, [fact]), *path), choice))
        self.addSeparator()
        for side_effects, (text, tip) in _READINGS.items() if checked.scope.has_working_memory and not path[1:] else ():
            is_chosen = side_effects != checked.scope.is_cached(owner, path[0])
            choose = partial(commands.set_side_effects, fact, path[0], side_effects)
            self._offer(text, choose, is_chosen).setToolTip(tip)
        if member:
            delete = partial(commands.delete_member, fact, path) if is_declared else None
            self._offer_for_name(member_symbol(checked.scope, owner, member.name), delete)

    def _offer_for_name(self, symbol: Symbol, delete: Callable[[], None] | None) -> None:
        self.addSeparator()
        self._offer("Find uses", partial(self._workspace.reveal, Spot.USES, symbol))
        self._offer("Rename…", partial(self._workspace.reveal, Spot.RENAME, symbol))
        if delete:
            self._offer("Delete", delete)

    def _offer(self, text: str, command: Callable[[], object], is_checked: bool | None = None) -> QAction:
        action = add_menu_item(self, text, cancellable(command), is_checked)
        action.setEnabled(text in _HARMLESS or not self._workspace.document.is_read_only)
        return action


def _untyped(checked: Checked) -> list[MemberPath]:
    return [each.member for each in checked.diagnostics if each.code == "type-needed" and each.member]


class _MemberRows:
    """Makes the rows of the fact types and their members, and of the enums and their values."""

    def __init__(self, checked: Checked) -> None:
        self._checked = checked
        self._is_inference = checked.scope.has_working_memory
        self._needed = _untyped(checked)

    @property
    def has_worked_out_types(self) -> bool:
        facts = self._checked.fact_types.values() if self._is_inference else [self._checked.root]
        return any(member.is_inferred for fact in facts for member in fact.members.values())

    def top(self) -> list[Row]:
        checked = self._checked
        enums = [self._enum_row(each) for each in checked.scope.named_types if isinstance(each, EnumType)]
        if self._is_inference:
            is_open = len(checked.fact_types) <= _MOST_OPENED_FACTS
            return [self._fact_row(each, name, is_open) for name, each in checked.fact_types.items()] + enums
        root = [self._fact_row(checked.root, "", True)] if checked.root.members or checked.ruleset.this else []
        held = set(reachable_facts([checked.root]))
        others = (
            fact
            for fact, line in checked.scope.declarations.items()
            if isinstance(fact, FactType) and fact is not checked.root and not line.is_external
        )
        return [*root, *(self._fact_row(each, each.name, each not in held) for each in others), *enums]

    def _fact_row(self, fact: FactType, name: str, starts_open: bool) -> Row:
        declared = declaration_of(self._checked, fact)
        kind = "XML" if fact.document else "rows" if fact.table else f"is a {fact.base}" if fact.base else ""
        details = {
            "Document": fact.document,
            "Selector": fact.selector,
            "Table": fact.table,
            ".NET type": fact.clr,
            "Instances": declared.instances,
            "Selectivity": declared.selectivity,
        }
        stated = (f"{label}: {value}" for label, value in details.items() if value not in (None, ""))
        entry = _MemberEntry(name, (), name_text(name) if self._is_inference else "", fact)
        return Row(
            (Cell(fact.name, is_bold=True, note=f"{kind}  ⋯".strip()),),
            key=name,
            subject=entry,
            tip="\n".join((fact.name, *stated)),
            children=partial(self._own_rows, fact, entry) if fact.members or fact.methods else None,
            starts_open=starts_open,
        )

    def _enum_row(self, enum: EnumType) -> Row:
        text = name_text(enum.name)
        values = [
            Row((Cell(each, note="⋯"),), each, _MemberEntry(enum.name, (each,), f"{text}.{word_text(each)}"))
            for each in enum.numbers
        ]
        cell = Cell(enum.name, is_bold=True, note="choices  ⋯")
        return Row((cell,), enum.name, _MemberEntry(enum.name), children=(lambda: values) if values else None)

    def _own_rows(self, fact: FactType, above: _MemberEntry) -> list[Row]:
        methods = [_inside(above, fact, name, "()") for name in fact.methods if self._is_inference]
        rows = [Row((Cell(f"{e.path[0]}()", note=self._noted(e, "method")),), e.path, e) for e in methods]
        return self._member_rows(fact, above) + rows

    def _member_rows(self, owner: FactType, above: _MemberEntry) -> list[Row]:
        return [self._member_row(member, _inside(above, owner, name)) for name, member in owner.members.items()]

    def _member_row(self, member: FactMember, entry: _MemberEntry) -> Row:
        inner, path = held_fact(member), (*filter(None, [entry.type_name]), *entry.path)
        is_nameless = isinstance(member.type, FactType) and member.is_inferred and member.type.name == member.name
        words = "fact" if is_nameless else type_words(member.type)
        words += " or null" * (member.is_optional and not member.is_inferred and not isinstance(member.type, Nullable))
        words = self._noted(entry, f"{_WORKED_OUT} {words}" if member.is_inferred else words)
        note, tone = ("which type?", "warning") if path in self._needed else (words, "muted")
        origin = ", worked out from the rules" if member.is_inferred else member.source and f", from {member.source}"
        default = (
            "" if member.default is NO_DEFAULT else f", starts as {json_text(json_value(member.default, member.type))}"
        )
        item = "[0]" if isinstance(member.type, ListType) else '[""]' if isinstance(member.type, MapType) else ""
        holder = _MemberEntry(entry.type_name, entry.path, entry.text + item)
        return Row(
            (Cell(member.name, note=note, note_tone=tone),),
            key=member.name,
            subject=entry,
            tip=f"{'.'.join(path)}: {member.type}{default}{origin}" + f", shown as {member.shown}" * bool(member.shown),
            children=partial(self._member_rows, inner, holder) if inner and inner.members else None,
            starts_open=len(path) == 1,
        )

    def _noted(self, entry: _MemberEntry, words: str) -> str:
        """Adds how the member is read, where that is unusual for its kind of fact."""
        fact = entry.owner
        if not self._is_inference or len(entry.path) != 1 or fact is None:
            return words
        is_kept = self._checked.scope.is_cached(fact, entry.path[0])
        return words if is_kept == bool(fact.selector or fact.table) else f"{words}, {'kept' if is_kept else 'afresh'}"


def _inside(above: _MemberEntry, owner: FactType, name: str, ending: str = "") -> _MemberEntry:
    text = f"{above.text}.{word_text(name)}" if above.text else name_text(name)
    return _MemberEntry(above.type_name, (*above.path, name), text + ending, owner)


class _MemberTree(Tree):
    """A tree whose rows can be dragged into an editor."""

    menu_wanted = Signal(QModelIndex)  # by a right click, Enter, or a click on the row's note

    def __init__(self, name: str, text_at: Callable[[Index], str]) -> None:
        super().__init__(name)
        self._text_at = text_at
        self._drag_start: QPoint | None = None
        self.setExpandsOnDoubleClick(False)
        self.entered_by_key.connect(self.menu_wanted)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        if self.currentIndex().isValid():
            self.menu_wanted.emit(self.currentIndex())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        super().mousePressEvent(event)
        self._drag_start = event.position().toPoint() if event.button() == Qt.MouseButton.LeftButton else None

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        start, point = self._drag_start, event.position().toPoint()
        if start is None or (point - start).manhattanLength() < QApplication.startDragDistance():
            return
        self._drag_start, index = None, self.indexAt(start)
        if text := self._text_at(index):
            data, drag = QMimeData(), QDrag(self)
            data.setText(text)
            drag.setMimeData(data)
            drag.setPixmap(self.viewport().grab(self.visualRect(index)))
            drag.exec(Qt.DropAction.CopyAction)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        start, self._drag_start = self._drag_start, None
        if start is not None and (index := self.indexAt(start)).isValid():
            area, note = self.visualRect(index), self.rows.row_at(index).cells[0].note
            width = min(self.fontMetrics().horizontalAdvance(note) + 3 * PADDING, area.width() * 3 // 5)
            if note and start.x() > area.right() - width:
                self.menu_wanted.emit(index)


def _term_rows(context: Context) -> list[Row]:
    ruleset = context.workspace.ruleset
    own = {
        "Add term…": context.actions["add_term"].trigger,
        "Vocabularies…": context.actions["choose_vocabularies"].trigger,
    }
    rows = [_group(context, ruleset, Cell("Terms", is_bold=True, note="⋯"), own)]
    for each in ruleset.shared:
        menu = {"Move to a newer version…": context.actions["newer_vocabulary"].trigger}
        rows.append(_group(context, each, Cell(each.name, is_bold=True, note=each.version, keeps_end=True), menu))
    return rows


def _group(context: Context, owner: TermOwner, title: Cell, menu: Mapping[str, Callable[[], object]]) -> Row:
    entries: list[Term | ValueSet] = [*owner.terms, *owner.value_sets]
    is_own = owner is context.workspace.ruleset

    def children() -> list[Row]:
        first = Row(
            (Cell("Add a term…", "accent"),), "add", _TermEntry(actions=menu), tip="A term gives rules your own words."
        )
        return [_row(context, each, is_own) for each in entries] or [first] * is_own

    key = "terms", title.text, title.note
    is_open = is_own or len(entries) <= _MOST_OPENED_TERMS
    return Row((title,), key, _TermEntry(actions=menu), children=children, starts_open=is_open)


def _row(context: Context, entry: Term | ValueSet, is_own: bool) -> Row:
    workspace = context.workspace
    symbol = Symbol("term" if isinstance(entry, Term) else "type", entry.name)
    actions: dict[str, Callable[[], object]] = {
        "Edit…" if is_own else "Show its vocabulary": partial(workspace.reveal, Spot.TERM, entry.name),
        "Find uses": partial(workspace.reveal, Spot.USES, symbol),
        "Rename…": partial(workspace.reveal, Spot.RENAME, symbol),
    }
    if is_own:
        actions["Delete"] = cancellable(
            lambda: TermCommands(context, QApplication.activeWindow() or QWidget()).delete(entry)
        )
    if isinstance(entry, ValueSet):
        cell, text, meaning = Cell(entry.name, note=entry.test), "", entry.test
    else:
        cell, text, meaning = Cell("…".join(entry.words)), term_text(entry), workspace.reading(entry)
    tip = "\n".join(filter(None, (entry.name, meaning, entry.description)))
    return Row((cell,), (symbol.kind, entry.name), _TermEntry(text, actions), tip=tip)


class TypeQuestion(Panel):
    """Asks for the first type that the rules leave open. It takes no room while there is none."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._commands = FactTypeCommands(context, self)
        self._shown: Checked | None = None
        self._needed: list[MemberPath] = []
        self._asking = Label(wraps=True)
        self._asking.setMinimumWidth(1)
        answers = [button(choice_words(each), partial(self._answer, each)) for each in LIKELY_NUMBERS]
        question = boxed(column(self._asking, *answers, margins=(8, 8, 8, 6), spacing=0), "question")
        self.setLayout(column(question, margins=(0, 6, 0, 2)))
        context.follow(self._refresh)

    def _refresh(self) -> None:
        self.setEnabled(self._checks.fresh is not None)
        if (checked := self._checks.checked) is not self._shown:
            self._shown, self._needed = checked, _untyped(checked) if checked else []
        if self._needed:
            self._asking.setText(f"The result depends on the type of {'.'.join(self._needed[0])}. Which is it?")
        self.setVisible(bool(self._needed))

    @cancellable
    def _answer(self, choice: Primitive) -> None:
        self._commands.choose_type(self._needed[0], choice)


class _NamesPanel(Panel):
    """A tree of names that rules can use. Each can be dragged or double-clicked into an editor, and has a menu."""

    def __init__(self, context: Context, name: str) -> None:
        super().__init__(context)
        self._commands = FactTypeCommands(context, self)
        self._shown: object = None
        self._tree = _MemberTree(name, self._text_at)
        self._tree.menu_wanted.connect(self._pop_up)
        self._tree.clicked.connect(self._offer_first_step)
        self._tree.doubleClicked.connect(self._insert)
        self._menu = _MemberMenu(self, self._workspace, self._commands)
        rename, uses, delete = (partial(self._choose, each) for each in ("Rename…", "Find uses", "Delete"))
        with_own_keys(self._tree, rename=rename, rename_symbol=rename, find_uses=uses, delete=delete)

    def _heading(self, *tools: QWidget) -> QLayout:
        advice = ElidedLabel(look="muted")
        advice.say("Drag one into a rule")
        return heading(advice, *tools)

    def _text_at(self, index: Index) -> str:
        """The row's rule text. Where the selected rule has a name for the fact, that stands in for the type's."""
        entry, rule = self._tree.rows.row_at(index).subject, self._workspace.item
        if not isinstance(entry, _MemberEntry | _TermEntry):
            return ""
        for slot in rule.slots if isinstance(rule, Rule) else ():
            if isinstance(entry, _MemberEntry) and slot.type.name == entry.type_name:
                return name_text(slot.name) + entry.text.removeprefix(name_text(entry.type_name))
        return entry.text

    def _insert(self, index: Index) -> None:
        if text := self._text_at(index):
            self._workspace.reveal(Spot.INSERT, text)
        else:
            self._tree.setExpanded(index, not self._tree.isExpanded(index))

    def _offer_first_step(self, index: Index) -> None:
        if self._tree.rows.row_at(index).cells[0].tone == "accent":
            self._pop_up(index)

    def _pop_up(self, index: Index) -> None:
        checked, entry = self._checks.checked, self._tree.rows.row_at(index).subject
        if checked is None or entry is None:
            return
        self._menu.fill(checked, entry, partial(self._insert, index))
        if not self._menu.isEmpty():
            area = self._tree.visualRect(index)
            self._menu.popup(self._tree.viewport().mapToGlobal(QPoint(area.center().x(), area.bottom())))

    def _choose(self, text: str) -> None:
        """Does what the current row's menu has under that wording."""
        checked, index = self._checks.checked, self._tree.currentIndex()
        if checked and index.isValid() and (entry := self._tree.rows.row_at(index).subject):
            self._menu.fill(checked, entry, partial(self._insert, index))
            if action := next((each for each in self._menu.actions() if each.text() == text), None):
                action.trigger()


class MembersPanel(_NamesPanel):
    """The Facts tab: the fact types with their members, and the enums."""

    def __init__(self, context: Context) -> None:
        super().__init__(context, "Fact members")
        self._legend = Label(look="muted", wraps=True)
        self._legend.setMinimumWidth(1)
        self._keep = button("Keep these types in the file", cancellable(self._commands.keep_xml_types))
        self._hint = Hint(
            "The values that rules work on are listed here. Add them, or take them from a sample or a schema.",
            action_button(context.actions["add_member"], text="Add…"),
            action_button(context.actions["reload_types"], text="From a file…"),
        )
        add = named(action_button(context.actions["add_member"], text="+ Add"), "Add member")
        more = menu_button("", "More about types", (context.actions[each] for each in _MENU))
        below = column(self._legend, self._keep, margins=(14, 4, 8, 6))
        self.setLayout(column(self._heading(add, more), self._hint, self._tree, below, spacing=0, grow=[self._tree]))
        context.on_reveal(Spot.MEMBERS, self._focus)
        context.follow(self._refresh)

    def _refresh(self) -> None:
        checked, source = self._checks.checked, self._workspace.document.types
        self._keep.setEnabled(not self._workspace.document.is_read_only)
        if checked is self._shown and checked:
            return
        self._shown = checked
        members = _MemberRows(checked) if checked else None
        rows = members.top() if members else []
        self._tree.rows.show(rows)
        self._hint.setVisible(bool(checked) and not rows)
        self._keep.setVisible(bool(checked and self._workspace.is_inference and undeclared_xml_facts(checked)))
        notes = [f"From {name}" for name in source.names]
        if members and members.has_worked_out_types:
            notes.append(f"{_WORKED_OUT} worked out from the rules. Click a type to choose it.")
        self._legend.setText("\n".join(notes))
        self._legend.setVisible(bool(notes))

    def _focus(self, member: MemberPath = ()) -> None:
        self._tree.setFocus()
        if member:
            index = self._tree.open_to(member if self._workspace.is_inference else ("", *member))
            self._tree.setCurrentIndex(index)
            self._pop_up(index)


class TermsPanel(_NamesPanel):
    """The Terms tab: the ruleset's own terms, and those of each vocabulary that it uses."""

    def __init__(self, context: Context) -> None:
        super().__init__(context, "Terms")
        self._hint = Hint("The vocabulary’s terms are listed under Definitions.")
        add = named(action_button(context.actions["add_term"], text="+ Add"), "Add term")
        more = menu_button("", "More about terms", (context.actions[each] for each in _TERMS_MENU))
        self.setLayout(column(self._heading(add, more), self._hint, self._tree, spacing=0, grow=[self._tree]))
        self._hint.hide()
        context.on_reveal(Spot.TERMS, self._tree.setFocus)
        context.follow(self._refresh)

    def _refresh(self) -> None:
        checked, is_vocabulary = self._checks.checked, self._workspace.vocabulary is not None
        if checked is not self._shown or is_vocabulary == self._hint.isHidden():
            self._shown = checked
            self._hint.setVisible(is_vocabulary)
            self._tree.rows.show(_term_rows(self._context) if checked and not is_vocabulary else [])
