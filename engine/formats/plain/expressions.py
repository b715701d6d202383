"""Conditions, values and actions in plain language. It goes by syntax and declarations, so it needs no check."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from typing import assert_never

from engine.formats.plain import phrases
from engine.formats.plain.phrases import Hold, Phrase, Wording, users_phrase
from engine.language.literals import literal_text
from engine.language.printing import Printer
from engine.model import syntax, types
from engine.model.documents import RuleSet
from engine.model.syntax import Literal, Node

_SIGNS = {"<=": "≤", ">=": "≥", "*": "×", "/": "÷"}
_ARITHMETIC = {"+": Hold.SUM, "-": Hold.SUM, "*": Hold.PRODUCT, "/": Hold.PRODUCT}
_WORDY = {
    "%": Wording("the remainder of {0} ÷ {1}"),
    "&": Wording("{0} & {1}", Hold.LOOSE),
    "|": Wording("{0} | {1}", Hold.LOOSE),
}
_TOTALS = {"sum": "the sum of", "min": "the smallest", "max": "the largest"}
_HALTS = {None: "stop the run", False: "stop the run", True: "stop the run and drop the waiting rules"}
_TYPES = {"int": "a whole number", "string": "text", "bool": "true or false", "DateTime": "a date"}
_WHOLE = frozenset({"int", "long", "integer", "short", "byte", "sbyte", "ushort", "uint", "ulong"})
_WHOLE_PROPERTIES = frozenset({"Count", "Length", "Days", "Hours", "Minutes", "Year", "Month", "Day"})
_MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905


class ExpressionReader:
    """`worded` has, by a node's id, a term that says the same as the node."""

    def __init__(self, ruleset: RuleSet) -> None:
        self.worded: Mapping[int, syntax.TermUse] = {}
        self._printer = Printer(ruleset)
        self._is_inference = ruleset.mode == "inference"
        self._enums = {each.name for each in ruleset.enums}
        members = [member for fact in ruleset.facts for member in fact.members]
        self._members = {each.path[-1] for each in members}
        self._types = {each.path[-1]: each.type.name for each in members if each.type}
        self._numbers: dict[str, str | None] = {}  # the type of each member's name, or None if facts differ on it
        for name, type_ in ((each.path[-1], each.type) for each in members if each.type):
            inner = (type_.arguments[0] if type_.name == syntax.OPTIONAL else type_).name
            self._numbers[name] = inner if self._numbers.get(name, inner) == inner else None
        self._truncates = ruleset.arithmetic == "wf"
        self._stays_whole = False  # what is being read is a calculation that meets no fraction

    def condition(self, node: Node) -> Phrase:
        phrase = self.value(node)
        is_flag = isinstance(node, syntax.Name | syntax.Member | syntax.Index) and phrase.hold is Hold.WHOLE
        return Phrase(f"{phrase.text} is true", Hold.TEST, f"{phrase.text} is false") if is_flag else phrase

    def action(self, node: Node) -> str:
        if id(node) not in self.worded:
            match node:
                case syntax.Assign(target, value):
                    (phrase,) = self._sides(target, value)[1:]
                    said = phrase.within(Hold.WORDS) if _is_test(value) else phrase.text
                    return f"set {self.value(target).within(Hold.WORDS)} to {'whether ' * _is_test(value)}{said}"
                case syntax.Halt(clears):
                    return _HALTS[clears]
                case syntax.Update(target):
                    return f"recheck the rules that read {self.value(target).within(Hold.WORDS)}"
                case syntax.Call():
                    return (self._worded_call(node, phrases.ACTIONS) or self._call(node)).text
        return self.value(node).text

    def value(self, node: Node) -> Phrase:
        node = self.worded.get(id(node), node)
        match node:
            case syntax.TermUse(words, arguments):
                return users_phrase(words, self._values(arguments))
            case Literal():
                return _literal(node)
            case syntax.Member():
                return self._member(node)
            case syntax.Binary():
                return self._binary(node)
            case syntax.Logical(operator, operands):
                return Phrase(f" {operator} ".join(self.condition(e).within(Hold.TEST) for e in operands), Hold.LOOSE)
            case syntax.Unary("not", operand):
                return _negation(self.condition(operand))
            case syntax.Unary(_, operand):
                text = self.value(operand).within(Hold.WHOLE)
                return Phrase(f"-({text})" if text.startswith("-") else f"-{text}")
            case syntax.Call():
                return self._worded_call(node, phrases.VALUES) or self._call(node)
            case syntax.Index(target, indexes):
                return Phrase(f"{self.value(target).within(Hold.WHOLE)}[{self._list(indexes)}]")
            case syntax.Cast(type_, operand):
                name = self._printer.type(type_)
                if name in _WHOLE and self._is_whole(operand) is not True:
                    return Wording("{0} without its fraction").of([self.value(operand)])
                return Phrase(f"{self.value(operand).within(Hold.WHOLE)} as {_TYPES.get(name, name)}", Hold.WORDS)
            case syntax.New():
                return self._new(node)
            case syntax.Named(name, value):
                return Phrase(f"{name}: {self.value(value).within(Hold.TEST)}")
            case syntax.NewArray(_, None, items) if items:
                return Phrase(f"the list ({self._list(items)})")
            case syntax.Aggregate():
                return self._aggregate(node)
            case syntax.Opaque(kind, xml):
                return Phrase(f"‹{'an imported' if xml else 'an empty'} {kind}{' that is not understood' * bool(xml)}›")
            case syntax.Assign() | syntax.Halt() | syntax.Update():
                return Phrase(self.action(node), Hold.LOOSE)
            case (
                syntax.Name()
                | syntax.This()
                | syntax.TypeReference()
                | syntax.Directed()
                | syntax.NewArray()
                | syntax.Unparsed()
            ):
                return Phrase(self._printer.node(node))
            case _:
                assert_never(node)

    def _values(self, nodes: Sequence[Node]) -> list[Phrase]:
        return [self.value(each) for each in nodes]

    def _sides(self, *nodes: Node) -> list[Phrase]:
        """Those of a comparison or an assignment."""
        around, self._stays_whole = self._stays_whole, all(map(self._is_whole, nodes))
        found, self._stays_whole = self._values(nodes), around
        return found

    def _list(self, nodes: Sequence[Node]) -> str:
        return ", ".join(each.within(Hold.TEST) for each in self._values(nodes))

    def _binary(self, node: syntax.Binary) -> Phrase:
        operator, sides = node.operator, (node.left, node.right)
        left, right = self._values(sides) if operator in (*_ARITHMETIC, *_WORDY) else self._sides(*sides)
        if operator in _WORDY:
            return _WORDY[operator].of((left, right))
        sign = _SIGNS.get(operator, operator)
        if operator in _ARITHMETIC:
            hold = _ARITHMETIC[operator]
            texts = left.within(hold), right.within(Hold(hold + 1))
            if operator == "/":  # 7 ÷ 2 may drop the remainder, and 7 ÷ 2.0 does not
                texts = _with_point(sides[0], texts[0]), _with_point(sides[1], texts[1])
                if note := self._remainder_note(node):
                    return Phrase(f"{texts[0]} {sign} {texts[1]} {note}", Hold.WORDS)
            return Phrase(f"{texts[0]} {sign} {texts[1]}", hold)
        subject, other = left.within(Hold.WORDS), right.within(Hold.WORDS)
        if operator not in ("==", "!="):
            return Phrase(f"{subject} {sign} {other}", Hold.TEST)
        equal = Phrase(f"{subject} is {other}", Hold.TEST, f"{subject} is not {other}")
        if isinstance(node.right, Literal) and id(node.right) not in self.worded:
            if node.right.value is None:
                equal = Phrase(f"{subject} has no value", Hold.TEST, f"{subject} has a value")
            elif node.right.type is types.BOOL and (left.negated or self._is_sentence(node.left)):
                equal = left if node.right.value else _negation(left)  # which is how WF stores `not` and `!=`
        return equal if operator == "==" else _negation(equal)

    def _remainder_note(self, quotient: syntax.Binary) -> str:
        """Whole numbers divide without a fraction, which no spreadsheet does."""
        sides = quotient.left, quotient.right
        wholes = [*map(self._is_whole, sides)]
        if False in wholes:
            return ""
        if None in wholes:
            return "with any remainder dropped if both are whole numbers" * self._may_truncate(sides)
        values = [each.value for each in sides if isinstance(each, Literal)]
        if len(values) == 2 and (values[1] == 0 or values[0] % values[1] == 0):
            return ""
        is_exact = len(values) == 2 and not (self._truncates or self._stays_whole)  # as it meets a fraction
        return "" if is_exact else "with any remainder dropped"

    def _may_truncate(self, sides: Sequence[Node]) -> bool:
        """Where a type is not declared. Otherwise such a quotient is an error, unless it stays whole."""
        is_member = all(isinstance(each, Literal | syntax.Name | syntax.Member) for each in sides)
        return self._truncates or self._stays_whole or (is_member and not self._types)

    def _is_whole(self, node: Node) -> bool | None:
        """Whether it is a whole number, or None if declarations do not tell."""
        name = None
        match node:
            case Literal():
                return node.type in types.WHOLE_NUMBERS
            case syntax.Unary("-", operand):
                return self._is_whole(operand)
            case syntax.Binary(operator, left, right) if operator in (*_ARITHMETIC, "%"):
                sides = self._is_whole(left), self._is_whole(right)
                return False if False in sides else None if None in sides else True
            case syntax.Aggregate():
                return node.function == "count" or (node.value and self._is_whole(node.value) is True) or None
            case syntax.Cast(type_, _):
                name = self._printer.type(type_)
            case syntax.Name() | syntax.Member():
                name = self._numbers.get(node.name, "int" if node.name in _WHOLE_PROPERTIES else None)
        return None if name is None else name in _WHOLE

    def _is_sentence(self, node: Node) -> bool:
        return (
            _is_test(node)
            or isinstance(node, syntax.TermUse)
            or (isinstance(node, syntax.Call) and id(node) in self.worded)
        )

    def _member(self, node: syntax.Member) -> Phrase:
        target, name = node.target, node.name
        if isinstance(target, syntax.This):
            return Phrase(self._printer.node(node))
        owner = self.value(target)
        if owner.text in self._enums and owner.text not in self._members and name not in self._members:
            return Phrase(name)
        if name not in self._members:
            kind = self._types.get(getattr(target, "name", ""))
            if (name, kind) in (("Count", "List"), ("Count", "Dictionary"), ("Length", syntax.ARRAY)):
                return Wording("the number of {0}").of([owner])
            if (name, kind) == ("Length", "string"):
                return Wording("the length of {0}").of([owner])
        text = self._reached(owner, name)
        return Phrase(phrases.STATICS.get(text, text))

    def _reached(self, owner: Phrase, name: str) -> str:
        is_plain = owner.hold is Hold.WHOLE and not owner.text.startswith("-")
        return f"{owner.text if is_plain else f'({owner.text})'}.{name if name.isidentifier() else f'`{name}`'}"

    def _call(self, node: syntax.Call) -> Phrase:
        if not isinstance(node.target, syntax.This):
            return Phrase(f"{self._reached(self.value(node.target), node.name)}({self._list(node.arguments)})")
        if self._is_inference and node.name == "Run" and node.arguments:
            name, *facts = node.arguments
            return Phrase(f"run the ruleset {self._list([name])}{f' on {self._list(facts)}' if facts else ''}")
        return Phrase(f"{node.name}({self._list(node.arguments)})")

    def _worded_call(self, node: syntax.Call, table: Mapping[tuple[str, int], Wording]) -> Phrase | None:
        arguments, count = node.arguments, len(node.arguments)
        if isinstance(node.target, syntax.This):
            wording = phrases.INFERENCE.get((node.name, count)) if self._is_inference else None
            return wording.of(self._values(arguments)) if wording else None
        if isinstance(node.target, syntax.Name | syntax.TypeReference | syntax.Member):
            owner = self._printer.node(node.target).strip("`").removeprefix("System.")
            name = f"{owner.lower() if owner in ('String', 'Decimal') else owner}.{node.name}"
            last = self._printer.node(arguments[-1]) if node.name == "Round" and count else ""
            halves = phrases.MIDPOINTS.get(last.replace("`", "").removeprefix("System."))
            if wording := table.get((name, count - bool(halves))):
                phrase = wording.of(self._values(arguments))
                return phrase._replace(text=f"{phrase.text} ({halves or phrases.TO_EVEN})") if last else phrase
        if count == 1 and node.name in phrases.EARLIER and (positive := self._negated(arguments[0])):
            return phrases.EARLIER[node.name].of([self.value(node.target), positive])
        wording = table.get((f".{node.name}", count))
        return wording.of(self._values((node.target, *arguments))) if wording else None

    def _negated(self, node: Node) -> Phrase | None:
        """The rest of a number that is written with a minus."""
        if id(node) in self.worded:
            return None
        if isinstance(node, syntax.Unary) and node.operator == "-":
            return self.value(node.operand)
        text = _literal(node).text if isinstance(node, Literal) else ""
        return Phrase(text[1:]) if text.startswith("-") else None

    def _new(self, node: syntax.New) -> Phrase:
        name = self._printer.type(node.type)
        parts = [each.value for each in node.arguments if isinstance(each, Literal) and each.type is types.INT]
        if name == "DateTime" and len(parts) == len(node.arguments) in (3, 6):
            with suppress(ValueError):
                return _date(datetime(*parts))
        return Phrase(f"a new {name}{f' ({self._list(node.arguments)})' if node.arguments else ''}")

    def _aggregate(self, node: syntax.Aggregate) -> Phrase:
        each = f"{self._printer.type(node.type)} {node.variable}" if node.type else node.variable
        each += f" in {self.value(node.items).within(Hold.WHOLE)}" if node.items else ""
        where = f" where {self.condition(node.where).within(Hold.TEST)}" if node.where else ""
        if node.function not in ("any", "all"):
            value = self.value(node.value).within(Hold.SUM) if node.value else node.variable
            start = f"{_TOTALS[node.function]} {value} over" if node.function in _TOTALS else "the count of"
            start += f" {value} over" if node.function == "count" and node.value else ""
            return Phrase(f"{start} each {each}{where}", Hold.LOOSE)
        test = self.condition(node.value).within(Hold.TEST) if node.value else ""
        if node.function == "all":
            said = f"for every {each}{where}, {test}" if test else f"for every {each},{where.removeprefix(' where')}"
            return Phrase(said, Hold.LOOSE)
        rest = f"{each}{where}{test and f' for which {test}'}"
        return Phrase(f"there is some {rest}", Hold.LOOSE, f"there is no {rest}")


def _negation(test: Phrase) -> Phrase:
    if test.negated:
        return Phrase(test.negated, test.hold, test.text)
    return Phrase(f"not ({test.text})", Hold.TEST)


def _is_test(node: Node) -> bool:
    if isinstance(node, syntax.Binary):
        return node.operator not in _ARITHMETIC and node.operator not in _WORDY
    if isinstance(node, syntax.Aggregate):
        return node.function in ("any", "all")
    return isinstance(node, syntax.Logical) or (isinstance(node, syntax.Unary) and node.operator == "not")


def _with_point(node: Node, text: str) -> str:
    return f"{text}.0" if isinstance(node, Literal) and node.type in types.FRACTIONS and text.isdigit() else text


def _literal(literal: Literal) -> Phrase:
    if isinstance(literal.value, datetime) and not literal.value.microsecond:
        return _date(literal.value)
    if literal.type in types.WHOLE_NUMBERS:
        return Phrase(str(literal.value))
    text = literal_text(literal)
    if literal.type in types.FRACTIONS and text[-2:-1].isdigit():
        return Phrase(text.rstrip("mdf"))
    return Phrase("no value" if literal.value is None else text)


def _date(value: datetime) -> Phrase:
    time = f" {value:%H:%M:%S}" if value.time() != datetime.min.time() else ""
    return Phrase(f"{value.day} {_MONTHS[value.month - 1]} {value.year}{time}")
