"""The Text tab, which edits the whole file as .ruleset text. That is written only while it is in view."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QHideEvent, QResizeEvent, QShowEvent, QTextLayout

from composer.document.rules_document import UnreadText, differs, with_text
from composer.editors.rule_text import Assistant, FixBar, LocatedSnippet
from composer.state.background import LatestJob, pause_timer
from composer.state.context import Context
from composer.state.workspace import Spot
from composer.widgets.code_editor import CodeEditor, Colouring
from composer.widgets.controls import Message, action_button, button, named, styled
from composer.widgets.layouts import boxed, column, row
from composer.widgets.panel import Panel
from composer.widgets.prompts import wait_for
from engine.assistance.quick_fixes import check_snippet
from engine.assistance.snippets import Kind, Snippet, Variables
from engine.formats.ruleset.declarations import RulesetSyntaxError, read_slots, read_term_head
from engine.formats.saving import ruleset_text
from engine.language.checking.rulesets import Checked
from engine.language.syntax.highlighting import RulesetLexer
from engine.language.syntax.lexer import QUOTED_TEXT
from engine.language.syntax.parser import parse_condition
from engine.model.documents import Document
from engine.model.errors import FileError
from engine.model.settings import ENTRY_KEYWORDS

_FURTHEST_HEAD = 400

_HEAD = re.compile(r"\n[^\s#]")
_SETTINGS = "|".join(dict.fromkeys((*ENTRY_KEYWORDS["rule"], *ENTRY_KEYWORDS["table"], *ENTRY_KEYWORDS["scenario"])))
_ENTRY = re.compile(rf"^[ \t]+({_SETTINGS})\b(?! *[=.:])", re.MULTILINE)
_LINE_START = re.compile(r"([ \t]*)([a-z]*)")
_CELL = re.compile(rf"\|((?:{QUOTED_TEXT}|\\.|[^|\n])*)")
_KINDS: dict[str, Kind] = {"if": "condition", "then": "actions", "else": "actions", "expect": "value", "for": "slots"}
_FURTHEST = 100_000  # characters to the end of an item

_PAUSE_MS = 600
_FAULT_PAUSE_MS = 300  # before a fault at the cursor is pointed out


class PageEditor(CodeEditor):
    """A box for a whole file, in which a keystroke costs the same however long the file is."""

    def __init__(self) -> None:
        super().__init__("Text of the document", RulesetLexer())
        styled(self, "page").setLineWrapMode(CodeEditor.LineWrapMode.NoWrap)
        self.setPlaceholderText("The whole file is edited here as text.")

    def resizeEvent(self, event: QResizeEvent) -> None:
        """A message below the box must not push the cursor out of view."""
        was_in_view = 0 <= self.cursorRect().top() < event.oldSize().height()
        super().resizeEvent(event)
        if was_in_view and self.hasFocus():
            self.ensureCursorVisible()

    def _formats(self, line: int) -> list[QTextLayout.FormatRange]:
        """A line's colours depend only on the kind of item that it is in."""
        block = self.document().findBlockByNumber(line)
        text, kind = block.text(), None
        for _ in range(0 if text.lstrip().startswith("|") else _FURTHEST_HEAD):
            if not block.isValid() or (kind := re.match(r"\w+", block.text())):
                break
            block = block.previous()
        return Colouring(self._lexer, f"format 1\n{kind[0] if kind else 'table'}\n{text}").formats(2)


def _located(checked: Checked, text: str, position: int, ruleset: int) -> LocatedSnippet | None:
    """The condition, actions, cell or type at a place in the text. `checked` is only of the ruleset of that number."""
    head = _item_start(text, position)
    if text.count("\nruleset", 0, position) + text.startswith("ruleset") != ruleset + 1:
        return None
    end = match.start() if (match := _HEAD.search(text, position, position + _FURTHEST)) else position + _FURTHEST
    item, at = text[head:end], position - head
    line = item.rfind("\n", 0, at) + 1
    if words := _keywords_at(item, line, at):
        start = at - len(item[line:at].lstrip())
        found: LocatedSnippet | None = LocatedSnippet(
            Snippet(checked, item[start:at], "keyword", keywords=words), start
        )
    elif item.startswith("table") and item[line:at].lstrip().startswith("|"):
        found = _in_grid(checked, item, line, at)
    elif item.startswith(("fact", "enum")):
        match = re.compile(r"(?:fact|enum) +(\w+)|[ \t].*?:([^=\n]*)").match(item, line)
        start, stop = match.span(match.lastindex or 0) if match else (-1, -1)
        is_type = match and start <= at <= stop and (match.lastindex == 2 or at < stop)
        found = LocatedSnippet(Snippet(checked, item[start:stop], "type"), start) if is_type else None
    else:
        found = _in_entry(checked, item, at)
    return found and LocatedSnippet(found.snippet, head + found.start)


def _keywords_at(item: str, line: int, at: int) -> tuple[str, ...]:
    """The keywords that can start the line, if its first word is being typed and it goes on with no clause."""
    typed, kind = _LINE_START.fullmatch(item, line, at), item.partition(" ")[0]
    if typed is None or item[at : at + 1].strip():
        return ()
    if not typed[1]:
        return tuple(each for each in ENTRY_KEYWORDS if each != "format")
    above = _ENTRY.findall(item, 0, line)[-1:]
    return () if kind == "fact" or (above and above[0] in _KINDS) else ENTRY_KEYWORDS.get(kind, ())


def _item_start(text: str, position: int) -> int:
    start = text.rfind("\n", 0, position) + 1
    while start and not text[start : start + 1].strip("# \t\n"):
        start = text.rfind("\n", 0, start - 1) + 1
    return start


def _slots(item: str) -> Variables:
    match = re.search(r"^[ \t]+for\b(.*)", item[:2000], re.MULTILINE)
    return read_slots(match[1]) if match else ()


def _in_entry(checked: Checked, item: str, at: int) -> LocatedSnippet | None:
    entries = [*_ENTRY.finditer(item)]
    own = [each for each in entries if each.end() < at][-1:]
    end = min((each.start() for each in entries if each.end() >= at), default=len(item))
    variables, start = _slots(item), own[0].end() if own else at + 1
    kind = _KINDS.get(own[0][1]) if own else None
    if not own and (named := re.match(rf"condition\s*{QUOTED_TEXT}\s*=", item)):
        kind, start = "condition", named.end()
    elif not own and (formula := re.match(r"formula[ \t]", item)):
        kind, start = "actions", formula.end()
    elif not own:
        with suppress(RulesetSyntaxError):
            _, variables, is_action, start = read_term_head(item)
            kind = "actions" if is_action else "value"
    if kind is None or not start <= at <= end:
        return None
    return LocatedSnippet(Snippet(checked, item[start : max(at, len(item[:end].rstrip()))], kind, variables), start)


def _in_grid(checked: Checked, item: str, line: int, at: int) -> LocatedSnippet | None:
    def cells(start: int) -> list[re.Match[str]]:
        return [*_CELL.finditer(item, start, item.find("\n", start) % (len(item) + 1))]

    slots, top = _slots(item), re.search(r"^[ \t]*\|", item, re.MULTILINE)
    number, cell = [each for each in enumerate(cells(line)) if each[1].start() < at][-1]
    headings = cells(top.start()) if top else []
    if number >= len(headings) or not (word := re.match(r"\s*(?:if|then)\s", headings[number][1])):
        return None
    heading = Snippet(checked, headings[number][1][word.end() :], "value", slots)
    if cell.start() == headings[number].start():
        start = cell.start(1) + word.end()
        return LocatedSnippet(heading, start) if at >= start else None
    typed = heading.whole()
    return LocatedSnippet(Snippet(checked, cell[1], "cell", slots, typed.type if typed else None), cell.start(1))


class TextPanel(Panel):
    """Applies typed text after a pause, and before anything else happens. One stay in the box is one undo step."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._shown: Document | UnreadText | None = None
        self._base: tuple[Document, str] | None = None  # a content, and its text
        self._wanted: tuple[str, ...] = ()
        self._is_pending = self._is_applying = self._is_awaited = False
        self._burst = object()
        self._job = LatestJob(self, cuts_short=True)
        self._pause = pause_timer(self, self._apply_in_background)
        self._code = PageEditor()
        self._assistant = Assistant(context, self._code, self._locate)
        self._fault_pause = pause_timer(self, self._point_out_fault)
        for signal in (self._code.cursorPositionChanged, self._checks.changed):
            signal.connect(lambda: self._fault_pause.start(_FAULT_PAUSE_MS) if self.isVisible() else None)
        self._mistake, self._fixes = named(Message(), "Problem at the cursor"), FixBar()
        self._code.edited.connect(self._notice_edit)
        self._code.left.connect(self._commit)
        self._message = named(Message(), "Problem in the text")
        self._fault = boxed(row(self._message, button("Discard these edits", self._discard), margins=(12, 4, 12, 6)))
        at_cursor = column(self._mistake, self._fixes, margins=(12, 0, 12, 0), spacing=2)
        pick = named(
            action_button(context.actions["insert_function"], text="fx  Insert function…"), "Insert a function"
        )
        pick.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        at_cursor = row(boxed(at_cursor), pick, margins=(0, 0, 12, 0))
        at_cursor.setStretch(0, 1)
        self.setLayout(column(self._code, at_cursor, self._fault, spacing=0))
        context.on_reveal(Spot.TEXT, self._focus)
        self._workspace.committing.connect(self._commit)
        self._workspace.changed.connect(self._refresh)

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def hideEvent(self, event: QHideEvent) -> None:
        if not event.spontaneous():
            self._shown = None

    def _refresh(self) -> None:
        document = self._workspace.document
        content, kept = document.content, document.unread_text
        self._fault.setVisible(kept is not None)
        self._message.say(_fault_words(kept, content) if kept else "", "error-box")
        if self._is_applying:
            self._shown = kept or content
        if not self.isVisible() or self._is_pending or (kept or content) is self._shown:
            return
        self._shown, self._burst = kept or content, object()
        self._code.setReadOnly(True)  # typing into the old text would undo what has changed since
        has_focus = self._code.hasFocus()

        def show(text: str) -> None:
            self._base = content, text
            self._show(text if kept is None else kept.text, follows_change=has_focus)

        self._job.start(lambda _: _text_of(content), show)

    def _focus(self, wanted: str | tuple[str, ...] = ()) -> None:
        self._code.setFocus()
        self._wanted = (wanted,) if isinstance(wanted, str) else wanted
        if not self._code.isReadOnly():
            self._show(self._code.text)

    def _show(self, text: str, *, follows_change: bool = False) -> None:
        self._code.setReadOnly(not follows_change)  # a read-only box stays where it was scrolled to
        self._code.show_text(text)
        self._code.setReadOnly(False)
        start = 0
        for step in filter(None, self._wanted):
            if match := re.compile(rf"(?<!\w){re.escape(step)}(?!\w)").search(text, start):
                start = match.start()
                self._code.select(match.span())
                self._code.centerCursor()
        self._wanted = ()

    def _locate(self, position: int) -> LocatedSnippet | None:
        checked = self._checks.checked
        return _located(checked, self._code.text, position, self._workspace.selection.ruleset) if checked else None

    def _point_out_fault(self) -> None:
        if self._assistant.is_listing:  # half a word is no fault yet
            self._fault_pause.start(_FAULT_PAUSE_MS)
            return
        found = self._locate(self._code.position)
        mistakes = check_snippet(found.snippet) if found and found.is_checkable else []
        start = found.start if found else 0
        self._code.underline(((start + each.span[0], start + each.span[1]), "error") for each in mistakes if each.span)
        self._mistake.say(f"✕ {mistakes[0].message}" if mistakes else "")
        self._fixes.offer(self._assistant.fixes(mistakes) if mistakes else [])

    def _notice_edit(self) -> None:
        self._is_pending = True
        self._job.cancel()
        self._pause.start(_PAUSE_MS)
        self._workspace.typing.emit(self._reading())

    def _reading(self) -> Callable[[], Document | UnreadText]:
        document = self._workspace.document
        shown = self._base[1] if self._base and self._base[0] is document.content else None
        return partial(_read, document.content, shown, self._code.text, document.is_text)

    def _apply_in_background(self) -> None:
        read = self._reading()
        self._job.start(lambda _: read(), self._apply)

    def _commit(self) -> None:
        if self._is_pending and not self._is_awaited:
            self._pause.stop()
            self._job.cancel()
            self._is_awaited = True  # a dialog of progress takes the focus, which is another reason to commit
            try:
                self._apply(wait_for(self, "Reading the text", self._reading(), can_cancel=False))
            finally:
                self._is_awaited = False
        self._burst = object()

    def _apply(self, answer: Document | UnreadText) -> None:
        self._is_pending, self._is_applying = False, True
        self._workspace.document.edit_text("edit of the text", answer, self._burst)
        self._is_applying = False
        self._workspace.typing.emit(None)
        if isinstance(answer, Document) and not differs(answer, self._workspace.document.content):
            self._base = self._workspace.document.content, self._code.text

    def _discard(self) -> None:
        self._commit()
        document = self._workspace.document
        document.edit_text("discarding of text", document.content)


def _text_of(content: Document) -> str:
    parse_condition("true")  # the first use builds the parser, which typing should not wait for
    return ruleset_text(content)


def _read(content: Document, shown: str | None, text: str, is_text_file: bool) -> Document | UnreadText:
    try:
        return with_text(content, ruleset_text(content) if shown is None else shown, text, is_text_file=is_text_file)
    except FileError as error:
        return UnreadText(text, error.message, content)


def _fault_words(kept: UnreadText, content: Document) -> str:
    words = f"✕ {kept.message} Until then, these edits are neither used nor saved."
    if kept.base is not content:
        words += " The file was edited elsewhere after this was typed. Mending this text reverses those edits."
    return words
