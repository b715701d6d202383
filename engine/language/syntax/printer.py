"""Syntax trees to text, as an analyst would write it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import assert_never

from engine.language.functions.catalogue import needs_this
from engine.language.syntax.lexer import KEYWORDS, OPAQUE, TYPE_WORDS, is_keyword
from engine.language.syntax.literals import literal_text, quoted, word_text, wording_text
from engine.library.clr_types import TYPE_NAMES, find_type
from engine.library.xpaths import readable_xpath
from engine.model import syntax, types
from engine.model.documents import Clause, EnumDeclaration, FactDeclaration, RuleSet, Slot, Term
from engine.model.syntax import ARRAY, OPTIONAL, Node, Span, TypeName

_LEVELS = (("or",), ("and",), ("|",), ("&",), ("==", "!="), ("<", "<=", ">", ">="), ("+", "-"), ("*", "/", "%"))
_BINDING = {operator: level for level, operators in enumerate(_LEVELS) for operator in operators}
_PREFIX = len(_LEVELS)
_NUMBER = _PREFIX + 1  # a dot straight after digits would be read as part of them
_PRIMARY = _NUMBER + 1
_INDENT, _DEEPEST_INDENT = "    ", 8
_WITHIN = {"list": ("in (", ", ", ")"), "between": ("between ", " and ", "")}


def name_text(name: str) -> str:
    """A name as it is written, in backticks if it is a keyword or no word."""
    return quoted(name, "`") if name.lower() in KEYWORDS else word_text(name)


def type_text(type_: TypeName) -> str:
    """A type as a declaration writes it."""
    match type_:
        case TypeName("List", (item,)):
            return f"list of {type_text(item)}"
        case TypeName("Dictionary", (TypeName("string"), value)):
            return f"map of {type_text(value)}"
    return _compact_type_text(type_, _dotted_text, "{}?")


def slots_text(slots: Sequence[Slot]) -> str:
    """What follows a rule's `for`."""
    return ", ".join(f"{name_text(each.name)}: {type_text(each.type)}" for each in slots)


def term_text(term: Term) -> str:
    """How a rule writes the term, with its blanks yet to be filled."""
    return f"[{'{}'.join(map(wording_text, term.words))}]"


def _compact_type_text(type_: TypeName, spell: Callable[[str], str], optional: str) -> str:
    arguments = ", ".join(_compact_type_text(each, spell, optional) for each in type_.arguments)
    if type_.name == ARRAY:
        return f"{arguments}[]"
    if type_.name == OPTIONAL:
        return optional.format(arguments)
    return f"{spell(type_.name)}<{arguments}>" if arguments else spell(type_.name)


def _dotted_text(name: str) -> str:
    first, *rest = name.replace("+", ".").split(".")
    return ".".join((_type_word_text(first), *map(word_text, rest)))


def _type_word_text(name: str) -> str:
    return quoted(name, "`") if name.lower() in TYPE_WORDS and not name.islower() else name_text(name)


class Printer:
    """Prints the clauses of one ruleset, whose declarations give types their short names."""

    width = 0  # beyond which a clause is laid out over several lines, if at all

    def __init__(self, ruleset: RuleSet) -> None:
        declarations: list[EnumDeclaration | FactDeclaration] = [*ruleset.enums, *ruleset.facts]
        self._declared = {each.name for each in declarations}
        self._short_names = {each.clr.partition(",")[0].strip(): each.name for each in declarations if each.clr}
        self.has_this = ruleset.mode != "inference"
        self._latest: tuple[Clause, _Printout] | None = None

    def text(self, clause: Clause) -> str:
        """A clause's text: as its author wrote it, or else printed."""
        return self._printout(clause).text if clause.text is None else clause.text

    def node(self, node: Node) -> str:
        return _Printout(self, (node,)).text

    def span(self, clause: Clause, node: Node) -> Span | None:
        """Where the node first stands in `text(clause)`."""
        return self._printout(clause).spans.get(id(node)) if clause.text is None else node.span

    def type(self, type_: TypeName) -> str:
        """A type as a condition or an action writes it."""
        return _compact_type_text(type_, self._type_name, "Nullable<{}>")

    def needs_this(self, member: str) -> bool:
        """Whether a member's bare name would be taken for a type or a keyword."""
        return member in self._declared or member in TYPE_NAMES or member == "System" or is_keyword(member)

    def _type_name(self, name: str) -> str:
        if name in self._short_names:
            return _type_word_text(self._short_names[name])
        if name in TYPE_NAMES and "." in name:
            found = find_type(name)
            short = str(found) if str(found) in TYPE_WORDS else name.replace("+", ".").rpartition(".")[2]
            if short not in self._declared:
                return short
        return _dotted_text(name)

    def _printout(self, clause: Clause) -> _Printout:
        latest = self._latest
        if latest is None or latest[0] is not clause:
            latest = self._latest = clause, _Printout(self, clause.nodes, self.width)
        return latest[1]


class ShownPrinter(Printer):
    """Prints imported clauses as the editor shows them, with long nests of calls laid out. Spans count in this text."""

    width = 72


def _binding(node: Node) -> int:
    match node:
        case syntax.Argument():
            return _binding(node.operand)
        case syntax.Binary() | syntax.Logical():
            return _BINDING[node.operator]
        case syntax.Within():
            return _BINDING["<"]
        case syntax.Literal() if node.spelling:
            return _NUMBER
        case syntax.Unary() | syntax.Cast():
            return _PREFIX
        case syntax.Literal() if node.type in types.NUMBERS:
            first = literal_text(node)[0]
            return _PREFIX if first in "-(" else _NUMBER if first.isdigit() else _PRIMARY
    return _PRIMARY


def _is_negated(node: Node) -> bool:
    if isinstance(node, syntax.Literal):
        return literal_text(node)[0] == "-"
    return isinstance(node, syntax.Unary) and node.operator == "-"


def _opens_term(node: Node) -> bool:
    while isinstance(node, syntax.Member | syntax.Call | syntax.Index):
        node = node.target
    return isinstance(node, syntax.TermUse)


def _bare_text(name: str) -> str:
    return quoted(name, "`") if is_keyword(name) else word_text(name)


class _Printout:
    """Nodes written one to a line, with the place of each part."""

    def __init__(self, printer: Printer, nodes: Sequence[Node], width: int = 0) -> None:
        self._width, self._depth = width, 0
        # Outside brackets, a new line would end an action.
        self._is_test = len(nodes) == 1 and isinstance(nodes[0], syntax.Logical | syntax.Unary | syntax.Binary)
        self.spans: dict[int, Span] = {}
        self._printer = printer
        self._pieces: list[str] = []
        self._length = 0
        self._variables: list[str] = []  # of the aggregates around the node that is being written
        self._series("", nodes, "", "\n")
        self.text = "".join(self._pieces)

    def _put(self, text: str) -> None:
        self._pieces.append(text)
        self._length += len(text)

    def _series(self, before: str, nodes: Sequence[Node], after: str, between: str = ", ", least: int = 0) -> None:
        self._put(before)
        for position, node in enumerate(nodes):
            if position:
                self._put(between)
            self._write(node, least)
        self._put(after)

    def _is_too_long(self, node: Node, parts: Sequence[Node]) -> bool:
        """Whether it does not fit a line, and has calls among its parts."""
        if not self._width or self._depth >= _DEEPEST_INDENT:
            return False
        has_calls = any(isinstance(each, syntax.Call | syntax.New) and each.arguments for each in syntax.walk(*parts))
        return has_calls and len(_INDENT * self._depth + readable_xpath(self._printer.node(node))) > self._width

    def _arguments(self, node: syntax.Call | syntax.New) -> None:
        is_broken = self._is_too_long(node, node.arguments)
        self._depth += is_broken
        line = f"\n{_INDENT * self._depth}"
        self._series(f"({line * is_broken}", node.arguments, ")", f",{line if is_broken else ' '}")
        self._depth -= is_broken

    def _operands(self, node: syntax.Logical) -> None:
        is_broken = (self._is_test or self._depth > 0) and self._is_too_long(node, node.operands)
        gap = f"\n{_INDENT * self._depth}" if is_broken else " "
        self._depth += is_broken
        self._series("", node.operands, "", f"{gap}{node.operator} ", _BINDING[node.operator] + 1)
        self._depth -= is_broken

    def _write(self, node: Node, least: int = 0) -> None:
        """Brackets the node if it binds less tightly than `least`."""
        start = self._length
        is_bracketed = least and _binding(node) < least
        if is_bracketed:
            self._put("(")
        self._content(node)
        if is_bracketed:
            self._put(")")
        self.spans.setdefault(id(node), (start, self._length))

    def _content(self, node: Node) -> None:
        type_ = self._printer.type
        match node:
            case syntax.Member(target, name):
                self._member(target, name)
            case syntax.Literal():
                self._put(literal_text(node))
            case syntax.Binary(operator, left, right):
                level = _BINDING[operator]
                # `not A == B` would mislead: it does not negate the comparison.
                self._write(left, _PRIMARY if isinstance(left, syntax.Unary) and left.operator == "not" else level)
                self._put(f" {operator} ")
                self._write(right, level + 1)
            case syntax.Logical():
                self._operands(node)
            case syntax.Within(subject, form, operands, is_negated):
                self._write(subject, _PRIMARY if _binding(subject) == _PREFIX else _BINDING["+"])
                before, between, after = _WITHIN.get(form) or (f"in {form[0]}", "..", form[1])
                least = 0 if form == "list" else _BINDING["+"]
                self._series(f"{' not' * is_negated} {before}", operands, after, between, least)
            case syntax.Assign(target, value):
                self._series("", (target, value), "", " = ")
            case syntax.Conditional():
                self._series("IF(", [*syntax.children(node)], ")")
            case syntax.Call(target, name):
                if needs_this(target, name):  # one of Excel's names, some of which are also keywords
                    self._put(f"{'this.' * node.says_this}{name}")
                else:
                    self._member(target, name)
                self._arguments(node)
            case syntax.This():
                self._put("this")
            case syntax.Name(name):
                self._put(_bare_text(name) if self._printer.has_this or name.lower() not in TYPE_WORDS else name)
            case syntax.TypeReference():
                self._put(type_(node.type))
            case syntax.Index(target, indexes):
                self._write(target, _PRIMARY)
                self._series("[", indexes, "]")
            case syntax.Directed(direction, operand):
                self._series(f"{direction} ", (operand,), "")
            case syntax.Unary(operator, operand):
                self._put("not " if operator == "not" else "-")
                self._write(operand, _PRIMARY if _is_negated(operand) else _PREFIX)
            case syntax.Argument():
                self._content(node.operand)
            case syntax.Cast(_, operand):
                name = type_(node.type)
                self._put(f"({name})")
                # `(Tier)-1` would be a subtraction.
                least = _PRIMARY if _is_negated(operand) else _PREFIX
                # And `(Tier)[a term]` would pick an item.
                self._write(operand, _PREFIX if name in TYPE_WORDS else _PRIMARY + 1 if _opens_term(operand) else least)
            case syntax.New():
                self._put(f"new {type_(node.type)}")
                self._arguments(node)
            case syntax.NewArray(item, size, items):
                self._series(f"new {type_(item)}[", () if size is None else (size,), "]")
                if items or size is None:
                    self._series(" {", items, "}")
            case syntax.Named(name, value):
                self._series(f"{word_text(name)}: ", (value,), "")
            case syntax.Aggregate():
                self._aggregate(node)
            case syntax.TermUse(words, arguments):
                width, self._width = self._width, 0  # a term ends with its line
                self._put(f"[{wording_text(words[0])}")
                for argument, word in zip(arguments, words[1:], strict=True):
                    self._series("{", (argument,), f"}}{wording_text(word)}")
                self._put("]")
                self._width = width
            case syntax.Halt(clears):
                self._put("Halt" if clears is None else f"Halt({str(clears).lower()})")
            case syntax.Update(target):
                self._series("Update(", (target,), ")")
            case syntax.Opaque(kind, xml):
                self._put(f"{OPAQUE}({quoted(kind)}, {quoted(xml)})")
            case syntax.Unparsed():
                pass  # its clause keeps the text
            case _:
                assert_never(node)

    def _member(self, target: Node, name: str) -> None:
        printer = self._printer
        needs_this = printer.has_this and (printer.needs_this(name) or name in self._variables)
        if isinstance(target, syntax.This) and not needs_this:
            self._put(_bare_text(name))
            return
        if isinstance(target, syntax.Name):
            # Before a dot, a bare `String` would be the type.
            start = self._length
            self._put(_bare_text(target.name))
            self.spans.setdefault(id(target), (start, self._length))
        else:
            self._write(target, _PRIMARY)
        self._put(f".{word_text(name)}")

    def _aggregate(self, node: syntax.Aggregate) -> None:
        self._put(f"{node.function}(")
        if node.value:
            self._with_variable(node.variable, "", node.value, " for ")
        self._put(name_text(node.variable))
        if node.type:
            self._put(f": {self._printer.type(node.type)}")
        if node.items:
            # In `(T)where` the name would be taken for the keyword.
            has_where = any(getattr(each, "name", "") == "where" for each in syntax.walk(node.items))
            self._series(" in ", (node.items,), "", least=_PRIMARY if has_where else 0)
        if node.where:
            self._with_variable(node.variable, " where ", node.where, "")
        self._put(")")

    def _with_variable(self, variable: str, before: str, node: Node, after: str) -> None:
        self._variables.append(variable)
        self._series(before, (node,), after)
        self._variables.pop()
