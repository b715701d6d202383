"""The box in which rule text is typed, and its assistance: completion, help on names and quick fixes."""

from __future__ import annotations

import html
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import count
from typing import TypeAlias

from PySide6.QtCore import QEvent, QObject, QSize, Qt
from PySide6.QtGui import (
    QDragLeaveEvent,
    QDropEvent,
    QFocusEvent,
    QHelpEvent,
    QKeyEvent,
    QKeySequence,
    QResizeEvent,
    QTextCharFormat,
    QTextLayout,
)
from PySide6.QtWidgets import QApplication, QLineEdit, QMenu, QPlainTextEdit, QSizePolicy, QToolTip, QWidget

from composer.editors.function_picker import FunctionPicker
from composer.state.context import Context
from composer.state.workspace import Spot
from composer.widgets.code_editor import CodeEditor
from composer.widgets.controls import Label, Message, W, button, is_enter, menu_text, named, styled, tooltip
from composer.widgets.item_views import MOVES, Cell, Row, Table, line_height
from composer.widgets.layouts import STRETCH, column, row
from composer.wording import SEVERITY_SIGNS, type_words
from engine.assistance.completion import Completion, Signature, completions, function_forms, insertion, signature_at
from engine.assistance.function_help import example_words, function_at
from engine.assistance.quick_fixes import Fix, check_snippet, missing_member, quick_fixes
from engine.assistance.snippets import Kind, Snippet, Variables
from engine.assistance.symbols import Meaning, meaning_at
from engine.debugging.changes import value_words
from engine.language.functions.catalogue import EXCEL_FUNCTIONS
from engine.language.syntax.highlighting import RulesetLexer
from engine.language.syntax.lexer import QUOTED_TEXT
from engine.library import characters
from engine.library.xpaths import name_test_noise
from engine.model.errors import Diagnostic
from engine.model.syntax import Span
from engine.model.types import NO_DEFAULT, EnumType, FactType, without_null
from engine.model.words import listing, shortened

SLOT_CODES = ("slot", "unrelated-selectors")  # of the diagnostics that belong to the For line

_MOST_FIXES = 3
_LONGEST_TITLE = 36

_MOST_LINES = 12
_MOST_MESSAGES = 3

_MOST_ROWS = 8
_LONGEST_PURPOSE = 44
_WIDTH = 26  # in line heights

_VISITS = count(1)
_MENU = ("insert_function", "quick_fix", "go_to_definition", "find_uses", "rename_symbol")


class FixBar(QWidget):
    """The quick fixes for a fault, as links beside its message."""

    def __init__(self) -> None:
        super().__init__()
        self._fixes: Sequence[tuple[str, Callable[[], None]]] = ()
        self._buttons = [button("Fix", partial(self._apply, number)) for number in range(_MOST_FIXES)]
        for each in self._buttons:  # Tab leads on to the next box, or a typed space would apply a fix
            each.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setLayout(row(Label("Fix (Ctrl+.):", "muted"), *self._buttons, STRETCH, spacing=12))
        self.setMinimumWidth(1)
        self.hide()

    def offer(self, fixes: Sequence[tuple[str, Callable[[], None]]]) -> None:
        self._fixes = fixes
        for number, each in enumerate(self._buttons):
            title = fixes[number][0] if number < len(fixes) else ""
            named(each, title or "Fix").setVisible(bool(title))
            each.setText(menu_text(shortened(title, _LONGEST_TITLE)))
        self.setVisible(bool(fixes))

    def _apply(self, number: int) -> None:
        self._fixes[number][1]()


class GrowingEditor(CodeEditor):
    """A box for rule text that is as high as its text.

    An XPath shows only its names, until the cursor is within its quotes. The text itself is always whole.
    """

    def __init__(self, name: str, placeholder: str) -> None:
        self._folded: list[Span] = []
        super().__init__(name, RulesetLexer())
        self.cursorPositionChanged.connect(self._follow_cursor)
        self._placeholder = placeholder
        self.setMinimumWidth(line_height() * 12)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.document().documentLayout().documentSizeChanged.connect(self.updateGeometry)

    def recolour(self) -> None:
        self._folded = self._noise()
        super().recolour()

    def focusInEvent(self, event: QFocusEvent) -> None:
        super().focusInEvent(event)
        self._follow_cursor()

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        self._follow_cursor()

    def _follow_cursor(self) -> None:
        if self._noise() != self._folded:
            self.recolour()

    def _noise(self) -> list[Span]:
        if "local-name()" not in self.text:
            return []
        at = self.position if self.hasFocus() else -1
        texts = (each for each in re.finditer(QUOTED_TEXT, self.text) if not each.start() < at < each.end())
        return [(e.start() + start, e.start() + end) for e in texts for start, end in name_test_noise(e[0])]

    def _formats(self, line: int) -> list[QTextLayout.FormatRange]:
        formats = super()._formats(line)
        for start, end in (each for each in self._folded if self.text.count("\n", 0, each[0]) == line):
            style, hidden = QTextCharFormat(), QTextLayout.FormatRange()
            style.setForeground(Qt.GlobalColor.transparent)
            style.setFontLetterSpacing(0.1)  # per cent, since Qt cannot hide part of a line
            before = characters.length(self.text[self.text.rfind("\n", 0, start) + 1 : start])
            hidden.start, hidden.length, hidden.format = before, characters.length(self.text[start:end]), style  # type: ignore[attr-defined]
            formats.append(hidden)
        return formats

    def sizeHint(self) -> QSize:
        for number in range(min(self.blockCount(), _MOST_LINES)):
            self.blockBoundingRect(self.document().findBlockByNumber(number))  # wraps a line that is not yet wrapped
        lines = min(max(self.document().lineCount(), 1), _MOST_LINES)
        margins = 2 * (int(self.document().documentMargin()) + self.frameWidth())
        return QSize(100, lines * (self.fontMetrics().lineSpacing() + 1) + margins + 1)

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.set_placeholder(self._placeholder)
        self.updateGeometry()

    def set_placeholder(self, text: str) -> None:
        self._placeholder = text
        room = self.viewport().width() - 2 * int(self.document().documentMargin()) - 2  # an empty box has one line
        self.setPlaceholderText(self.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, room))


class PartEditor(QWidget):
    """A title, a box that grows with its text, and its diagnostics and quick fixes beneath."""

    def __init__(self, name: str, placeholder: str, *beside: QWidget) -> None:
        super().__init__()
        self.code = GrowingEditor(name, placeholder)
        self._message = named(Message(), f"Problems in {name}")
        self.title = title = Label(name, "part")
        title.setFixedSize(max(line_height() * 3, title.sizeHint().width() + 8) + 4, line_height() + 20)
        title.setIndent(4)
        self.fixes = FixBar()
        box = column(row(self.code, *beside, spacing=10), self._message, self.fixes, spacing=2)
        self._lines = column(row(column(title, STRETCH), box, spacing=2), spacing=2)
        self.setLayout(self._lines)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)

    def focus(self, span: Span | None = None) -> None:
        self.code.setFocus()
        self.code.select(span or (len(self.code.text),) * 2)

    def show_faults(self, faults: list[Diagnostic]) -> None:
        is_faulty = any(each.severity == "error" for each in faults)
        self.code.underline((each.span, each.severity) for each in faults if each.span)
        styled(self.code, "faulty" if is_faulty else "")
        lines = [f"{SEVERITY_SIGNS[each.severity]} {each.message}" for each in faults[:_MOST_MESSAGES]]
        self._message.say("\n".join(lines), "error" if is_faulty else "warning")
        self.code.setAccessibleDescription(self._message.text())


def _meaning_words(meaning: Meaning, snippet: Snippet) -> str:
    """The help on a name."""
    if meaning.overloads:
        return "\n".join(function_forms(meaning.overloads))
    if term := meaning.term:
        body = f"{'does' if term.is_action else 'means'} {term.body.text or ''}"
        return "\n".join(filter(None, (f"[{term.name}]", body, term.description)))
    if meaning.type is None:
        return ""
    symbol, member, plain = meaning.symbol, meaning.member, without_null(meaning.type)
    title = f"{meaning.name} of {symbol.owner}" if member and symbol else meaning.name
    lines = [title if title == str(plain) else f"{title}: {type_words(meaning.type)}"]
    if isinstance(plain, EnumType):
        lines.append(f"One of {listing([*plain.numbers])}")
    elif isinstance(plain, FactType):
        lines.append(f"Has {listing([*plain.members]) or 'no members yet'}")
    elif symbol and symbol.kind == "type" and (values := snippet.checked.scope.terms.value_sets.get(symbol.name)):
        lines.append(f"Allows {values.test}")
    if member:
        lines += [] if member.default is NO_DEFAULT else [f"Starts as {value_words(member.default)} unless given"]
        lines += [f"Read from {member.source}"] if member.source else []
        lines += ["Its type was worked out from the rules"] if member.is_inferred else []
    return "\n".join(lines)


def _row(choice: Completion) -> Row:
    words: list[str] = [choice.kind] if choice.kind in ("term", "function", "type") else []
    if choice.type is not None and choice.kind not in ("keyword", "value"):
        words.append(type_words(choice.type))
    text = f"[{choice.name}]" if choice.kind == "term" else choice.text
    return Row(
        (
            Cell(
                text,
                is_bold=choice.fits,
                is_code=True,
                note=shortened(choice.purpose, _LONGEST_PURPOSE) or " · ".join(words),
            ),
        ),
        tip=choice.purpose,
    )


def _float(overlay: QWidget, editor: QPlainTextEdit | QLineEdit, shift: int, *, is_below: bool) -> None:
    """Shows the overlay beside the cursor, on the other side of it if the window has no room on this one."""
    window, cursor = editor.window(), editor.rect() if isinstance(editor, QLineEdit) else editor.cursorRect()
    corner = (editor if isinstance(editor, QLineEdit) else editor.viewport()).mapTo(window, cursor.topLeft())
    below, above = corner.y() + cursor.height() + 3, corner.y() - overlay.height() - 3
    top = below if (below + overlay.height() <= window.height() if is_below else above < 0) else above
    overlay.move(int(max(0, min(corner.x() + shift, window.width() - overlay.width()))), int(max(top, 0)))
    overlay.raise_()
    overlay.show()


def _overlay(widget: W, editor: QWidget) -> W:
    """Lets the widget float over the box. As a child of the window, and not a popup, it never takes the focus."""
    styled(widget, "floating").setParent(editor.window())
    editor.destroyed.connect(widget.deleteLater)
    return widget


class _Tip(Label):
    """Help that floats above a box."""

    def __init__(self, editor: QPlainTextEdit | QLineEdit) -> None:
        super().__init__()
        self._editor = editor
        _overlay(named(self, "Help"), editor).setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)

    def say(self, words: str, marked: Span | None = None) -> None:
        self.setTextFormat(Qt.TextFormat.RichText if marked else Qt.TextFormat.PlainText)
        start, end = marked or (0, 0)
        before, own, after = map(html.escape, (words[:start], words[start:end], words[end:]))
        self.setText(
            f'<p style="white-space: pre">{before}<b><u>{own}</u></b>{after}</p>' if marked else shortened(words)
        )
        self.adjustSize()
        _float(self, self._editor, -8, is_below=False)


def _signature_words(signature: Signature) -> str:
    needs = [f"▸ Value {signature.argument + 1}: {signature.needs}"] if signature.needs else []
    return "\n".join((*signature.forms, *needs))


@dataclass(frozen=True, slots=True)
class LocatedSnippet:
    """A piece of rule text, and where it starts in its box."""

    snippet: Snippet
    start: int = 0  # in the text of the box

    @property
    def is_checkable(self) -> bool:
        return self.snippet.kind in ("condition", "actions")


Locator: TypeAlias = Callable[[int], LocatedSnippet | None]  # the rule text around a position in the box


def snippet_in(context: Context, editor: CodeEditor, kind: Kind, variables: Callable[[], Variables] = tuple) -> Locator:
    """The locator for a box that holds one piece of rule text."""

    def locate(position: int) -> LocatedSnippet | None:
        checked = context.checks.checked
        return LocatedSnippet(Snippet(checked, editor.text, kind, variables())) if checked else None

    return locate


class Assistant(QObject):
    """Watches one box of rule text, and answers the keys and commands that are about the word at its cursor."""

    def __init__(self, context: Context, editor: CodeEditor, locate: Locator) -> None:
        super().__init__(editor)
        self._context, self._editor, self._locate = context, editor, locate
        self._choices: tuple[Completion, ...] = ()
        self._replaced: Span = (0, 0)
        self.visit = 0  # grows each time that any box gets the focus
        self._known: tuple[str, list[Diagnostic]] = "", []  # a text, and what the last check said of it
        self._was_listing = self._is_helping = False
        editor.menu_actions = [context.actions[name] for name in _MENU]
        editor.typed.connect(self._follow_typing)
        editor.cursorPositionChanged.connect(self.dismiss)
        editor.verticalScrollBar().valueChanged.connect(self._follow_scrolling)
        editor.installEventFilter(self)
        editor.viewport().installEventFilter(self)

    @staticmethod
    def in_focus(window: QWidget) -> Assistant | None:
        editor = window.focusWidget()
        found = editor.findChild(Assistant) if isinstance(editor, CodeEditor) else None
        return found if isinstance(found, Assistant) else None

    @staticmethod
    def latest(window: QWidget) -> Assistant | None:
        """The assistant of the box in view that last had the focus."""
        found: Iterable[Assistant] = window.findChildren(Assistant)
        visited = (each for each in found if each.visit and each._editor.isVisible())
        return max(visited, key=lambda each: each.visit, default=None)

    @property
    def is_listing(self) -> bool:
        return bool(self._choices)

    @cached_property
    def _list(self) -> Table:
        made = _overlay(Table("Completions", {"Completion": 0}, padding=7), self._editor)
        made.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        made.chosen.connect(self._take)
        return made

    @cached_property
    def _tip(self) -> _Tip:
        return _Tip(self._editor)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        kind = event.type()
        if kind in (QEvent.Type.FocusOut, QEvent.Type.Hide):
            self.dismiss()
        elif kind == QEvent.Type.FocusIn:
            self.visit = next(_VISITS)
        elif kind == QEvent.Type.ToolTip and isinstance(event, QHelpEvent):
            words = self._words_at(self._editor.position_of(self._editor.cursorForPosition(event.pos())))
            QToolTip.showText(event.globalPos(), tooltip(words), self._editor)
            return bool(words)
        elif kind == QEvent.Type.Drop and isinstance(event, QDropEvent) and event.source() is not self._editor:
            QApplication.sendEvent(self._editor.viewport(), QDragLeaveEvent())  # which takes the drop mark away
            position = self._editor.position_of(self._editor.cursorForPosition(event.position().toPoint()))
            event.setDropAction(Qt.DropAction.CopyAction)
            event.accept()
            self.insert(event.mimeData().text(), position)
            return True
        elif kind == QEvent.Type.KeyPress and isinstance(event, QKeyEvent) and watched is self._editor:
            self._was_listing = bool(self._choices)
            return self._steer(event)
        return False

    def complete(self, *, is_asked: bool = True) -> None:
        """Lists completions. Unasked, it leaves a whole word alone, so that Enter and Tab do as usual."""
        position = self._editor.position
        if (found := self._locate(position)) is None:
            return
        offered = completions(found.snippet, position - found.start)
        start, end = (found.start + each for each in offered.span)
        is_whole = any(offered.typed in (each.text, each.text.removesuffix("()")) for each in offered.choices)
        is_within_word = end > position and self._editor.text[start] != "["
        is_welcome = (offered.typed or offered.is_closed) and not is_whole and not is_within_word
        if offered.choices and (is_asked or is_welcome):
            self._choices, self._replaced = offered.choices, (start, end)
            self._show_list()
            self._list.move_by(is_whole)  # where nothing declares the members, half a name is already one
        elif is_asked:
            self._context.workspace.announced.emit("There is nothing to suggest here.")

    def insert(self, text: str, position: int | None = None) -> None:
        """Inserts a member or a term, and leaves the cursor in a term's first argument."""
        position = self._editor.position if position is None else position
        span = position, position
        if found := self._locate(position):
            (start, end), text = insertion(found.snippet, position - found.start, text)
            span = found.start + start, found.start + end
        self._editor.setFocus()
        self._editor.put(span, text, len(text) - text.find("{}") - 1 if "{}" in text else 0)
        if "{}" in text:
            self._follow_typing("{")

    def pick_function(self) -> None:
        if found := self._locate(self._editor.position):
            FunctionPicker(self._editor, found.snippet, self._insert_function)
        else:
            self._context.workspace.announced.emit("Put the cursor where a value can stand first.")

    def _insert_function(self, name: str) -> None:
        """Selected text becomes the first argument."""
        editor, cursor = self._editor, self._editor.textCursor()
        takes_any = bool(EXCEL_FUNCTIONS[name].parameters)
        if cursor.hasSelection():
            cursor.setPosition(cursor.anchor())
            start, end = sorted((editor.position, editor.position_of(cursor)))
            editor.setFocus()
            editor.put((start, end), f"{name}({editor.text[start:end] * takes_any})", int(takes_any))
        else:
            self.insert(f"{name}()")
            if takes_any:
                editor.move_to(editor.text.rindex(")", 0, editor.position))
        self._help_with_call()

    def dismiss(self) -> None:
        if self._choices:
            self._list.hide()
        if self._is_helping:
            self._tip.hide()
        self._choices, self._is_helping = (), False

    def explain(self) -> None:
        if (words := self._words_at(self._editor.position)) or not self._help_with_call():
            self._help(words or "No known name is here.")

    def meaning(self, position: int | None = None) -> Meaning | None:
        position = self._editor.position if position is None else position
        found = self._locate(position)
        return meaning_at(found.snippet, position - found.start) if found else None

    def fixes(self, known: list[Diagnostic] | None = None) -> list[tuple[str, Callable[[], None]]]:
        """The quick fixes for the text at the cursor, nearest first: each one's title, and what applies it."""
        position = self._editor.position
        found = self._locate(position)
        if found is None or not found.is_checkable:
            return []
        at = position - found.start
        if known:
            self._known = found.snippet.text, known
        known = self._known[1] if self._known[0] == found.snippet.text else []
        mendable = [each for each in known or check_snippet(found.snippet) if each.span]
        mendable.sort(key=lambda each: min(abs(edge - at) for edge in each.span or ()))
        offered = (fix for each in mendable[:3] for fix in quick_fixes(found.snippet, each))
        fixes: list[tuple[str, Callable[[], None]]] = [(fix.title, partial(self._apply, found, fix)) for fix in offered]
        # A slip is likelier than a new member that is spelled almost like an old one. A dialog edits no document.
        is_ruled_out = fixes or not mendable or self._editor.window().isModal()
        if not is_ruled_out and (lacking := missing_member(found.snippet, mendable[0])):
            is_half_typed = self.is_listing and at in (mendable[0].span or ())
            add = partial(self._context.workspace.reveal, Spot.NEW_MEMBER, lacking)
            return [] if is_half_typed else [(f"Add the member {lacking.name}…", add)]
        return fixes

    def fix(self) -> None:
        """Applies the quick fix if there is one, and offers a menu if there are several."""
        offered = self.fixes()
        if len(offered) > 1:
            menu = QMenu(self._editor)
            menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
            actions = [menu.addAction(menu_text(title), apply) for title, apply in offered]
            menu.popup(self._editor.viewport().mapToGlobal(self._editor.cursorRect().bottomLeft()))
            menu.setActiveAction(actions[0])
        elif offered:
            offered[0][1]()
        else:
            self._context.workspace.announced.emit("There is no quick fix here.")

    def _apply(self, found: LocatedSnippet, fix: Fix) -> None:
        span = found.start, found.start + len(found.snippet.text)
        if self._editor.text[span[0] : span[1]] == found.snippet.text:
            self._editor.setFocus()
            self._editor.put(span, fix.text, len(fix.text) - fix.cursor)

    def _steer(self, event: QKeyEvent) -> bool:
        pressed = QKeySequence(event.keyCombination())
        actions = self._context.actions
        own = (
            (actions["complete"], self.complete),
            (actions["explain_name"], self.explain),
            (actions["quick_fix"], self.fix),
            (actions["insert_function"], self.pick_function),
        )
        # The window's shortcuts do not reach a box in a dialog.
        if commands := [run for action, run in own if pressed in action.shortcuts()]:
            commands[0]()
        elif event.key() == Qt.Key.Key_Escape and (self._choices or self._is_helping):
            self.dismiss()
        elif self._choices and event.key() in MOVES:
            self._list.move_by(MOVES[Qt.Key(event.key())])
        elif self._choices and (is_enter(event) or event.key() == Qt.Key.Key_Tab):
            self._take(self._list.currentIndex().row())
        else:
            return False
        return True

    def _show_list(self) -> None:
        self._list.rows.show_items(self._choices, _row)
        self._list.mark(0)
        height = min(len(self._choices), _MOST_ROWS) * self._list.verticalHeader().defaultSectionSize()
        self._list.resize(line_height() * _WIDTH, height + 2)
        self._place_list()

    def _place_list(self) -> None:
        typed = self._editor.text[self._replaced[0] : self._editor.position]
        _float(self._list, self._editor, -self._editor.fontMetrics().horizontalAdvance(typed) - 15, is_below=True)

    def _take(self, number: int) -> None:
        choice = self._choices[number]
        self._editor.put(self._replaced, choice.text, choice.back, is_typing=True)
        self.dismiss()
        if choice.back:
            self._follow_typing("(")

    def _follow_scrolling(self) -> None:
        if self._choices and self._editor.viewport().rect().intersects(self._editor.cursorRect()):
            self._place_list()
        else:
            self.dismiss()

    def _follow_typing(self, key: str) -> None:
        self.dismiss()
        if (key.isprintable() and key) or (self._was_listing and key == "\b"):
            self.complete(is_asked=False)
        if key != "\r":
            self._help_with_call()

    def _help_with_call(self) -> bool:
        """Shows the help on the call around the cursor, if there is one."""
        position = self._editor.position
        found = self._locate(position)
        if signature := signature_at(found.snippet, position - found.start) if found else None:
            self._help(_signature_words(signature), signature.marked)
        return signature is not None

    def _words_at(self, position: int) -> str:
        if (found := self._locate(position)) is None:
            return ""
        at = found.snippet.token_at(position - found.start)
        if at is not None and found.snippet.type_of(at) != "AGGREGATE" and (function := function_at(found.snippet, at)):
            return "\n".join((function.signature, function.summary, example_words(function)))
        return _meaning_words(meaning, found.snippet) if (meaning := self.meaning(position)) else ""

    def _help(self, words: str, marked: Span | None = None) -> None:
        self._is_helping = True
        self._tip.say(words, marked)


class CellAssistant(QObject):
    """Offers functions in the box of a table's cell, and help on the call at its cursor."""

    def __init__(self, editor: QLineEdit, empty: Snippet) -> None:
        super().__init__(editor)
        self._editor, self._empty, self._tip = editor, empty, _Tip(editor)
        self._tip.hide()
        editor.cursorPositionChanged.connect(self._help_with_call)
        editor.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Hide:
            self._tip.hide()
        return False

    def pick_function(self) -> None:
        selected = self._editor.selectionStart(), self._editor.selectionLength()  # which go with the focus
        FunctionPicker(self._editor, self._empty, partial(self._insert_function, *selected))

    def _insert_function(self, start: int, length: int, name: str) -> None:
        """A cell that starts with a function gets an equals sign, or in a column of text it would be that text."""
        editor, takes_any = self._editor, bool(EXCEL_FUNCTIONS[name].parameters)
        editor.setFocus()
        if length:
            editor.setSelection(start, length)
        selected = editor.selectedText()
        sign = "= " if selected == editor.text() else ""
        editor.insert(f"{sign}{name}({selected.removeprefix('=').strip() * takes_any})")
        editor.cursorBackward(False, int(takes_any))

    def _help_with_call(self) -> None:
        snippet = replace(self._empty, text=self._editor.text())
        if signature := signature_at(snippet, self._editor.cursorPosition()):
            self._tip.say(_signature_words(signature), signature.marked)
        else:
            self._tip.hide()
