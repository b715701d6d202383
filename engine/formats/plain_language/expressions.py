"""Conditions, values and actions in plain language. It goes by syntax and declarations, so it needs no check.

A phrase has a precedence, and is bracketed wherever its end could be mistaken.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from enum import IntEnum
from typing import NamedTuple, assert_never

from engine.language.functions.catalogue import EXCEL_FUNCTIONS
from engine.language.syntax.literals import literal_text
from engine.language.syntax.printer import Printer
from engine.library.clr_types import TYPE_NAMES
from engine.library.members.lookup import instance_members
from engine.library.xpaths import readable_xpath
from engine.model import syntax, types
from engine.model.documents import RuleSet
from engine.model.syntax import Literal, Node
from engine.model.words import day_words, name_words


class Precedence(IntEnum):
    """How tightly a phrase holds together, from the loosest to the tightest."""

    LOOSE = 0  # has an `and`, an `or` or a `where` of its own
    TEST = 1
    WORDS = 2  # "the length of Name"
    SUM = 3
    PRODUCT = 4
    WHOLE = 5


class Phrase(NamedTuple):
    """The plain words for an expression."""

    text: str
    precedence: Precedence = Precedence.WHOLE
    negated: str = ""  # the opposite test, where there is a plainer way to say it than `not (…)`

    def within(self, least: Precedence) -> str:
        """The text, in brackets if it holds together less tightly than its place needs."""
        return self.text if self.precedence >= least else f"({self.text})"


class PhraseTemplate(NamedTuple):
    """The words for an operator or a call.

    `{0}` is the value that a method is called on, or else the first argument.
    """

    pattern: str
    precedence: Precedence = Precedence.WORDS
    negated: str = ""

    def of(self, parts: Sequence[Phrase]) -> Phrase:
        least = Precedence.WORDS if self.precedence is Precedence.TEST else Precedence.WHOLE
        texts = [each.within(least) for each in parts]
        return Phrase(self.pattern.format(*texts), self.precedence, self.negated.format(*texts))


_JOINING = re.compile(r"(?i)\b(and|or|not|if|then|otherwise|where|unless)\b|[;,]")
_COMPARING = re.compile(r"(?i)\b(is|are|has|have)\b|[<>=≤≥]")


def _term_phrase(words: Sequence[str], arguments: Sequence[Phrase]) -> Phrase:
    """A term's own words, with its arguments between them."""
    first, *rest = (re.sub(r"\s+", " ", each) for each in words)
    if len(arguments) > 1 and not "".join(rest).strip():  # nothing but spaces would part the arguments
        return Phrase(f"{first.strip()} ({', '.join(each.within(Precedence.TEST) for each in arguments)})")
    text = first + "".join(each.within(Precedence.WHOLE) + word for each, word in zip(arguments, rest, strict=True))
    own, text = " ".join(words), text.strip()
    if re.fullmatch(r"\s*\([^()]*\)\s*|\s*\w+\s*", own if not arguments or "(" in own else ""):
        return Phrase(text)
    if _JOINING.search(own):
        return Phrase(text, Precedence.LOOSE)
    return Phrase(text, Precedence.TEST if _COMPARING.search(own) else Precedence.WORDS)


def _test(pattern: str, negated: str) -> PhraseTemplate:
    return PhraseTemplate(pattern, Precedence.TEST, negated)


_RANGE = _test("{0} is from {1} to {2} inclusive", "")
_RANGES = {
    **dict.fromkeys(("between", "[]"), "from {} to {} inclusive"),
    "[)": "from {} to below {}",
    "(]": "from above {} to {} inclusive",
    "()": "from above {} to below {}",
}
_CLR_WHOLE_NUMBERS = ("Byte", "SByte", "Int16", "Int32", "Int64", "UInt16", "UInt32", "UInt64")
_TO_EVEN = "halves to the even digit"  # .NET's way, unless it is told another. Excel's go away from zero
_ROUNDED = PhraseTemplate(f"{{0}} rounded to a whole number ({_TO_EVEN})")
_TRUNCATED = PhraseTemplate("{0} without its fraction")
_UNITS = ("Years", "Months", "Days", "Hours", "Minutes", "Seconds")

# By name and number of arguments. A static method's name has its type before it, and any other starts with a dot.
_VALUE_CALLS: dict[tuple[str, int], PhraseTemplate] = {
    (".Contains", 1): _test("{0} contains {1}", "{0} does not contain {1}"),
    (".ContainsKey", 1): _test("{0} has an entry for {1}", "{0} has no entry for {1}"),
    (".StartsWith", 1): _test("{0} starts with {1}", "{0} does not start with {1}"),
    (".EndsWith", 1): _test("{0} ends with {1}", "{0} does not end with {1}"),
    (".Equals", 1): _test("{0} equals {1}", "{0} does not equal {1}"),
    (".ToString", 0): PhraseTemplate("{0} as text"),
    (".Trim", 0): PhraseTemplate("{0} without outer spaces"),
    (".Replace", 2): PhraseTemplate("{0} with {1} replaced by {2}"),
    **{(f".ToUpper{each}", 0): PhraseTemplate("{0} in upper case") for each in ("", "Invariant")},
    **{(f".ToLower{each}", 0): PhraseTemplate("{0} in lower case") for each in ("", "Invariant")},
    **{(f".Add{each}", 1): PhraseTemplate(f"{{1}} {each.lower()} after {{0}}") for each in _UNITS},
    **{(f"TimeSpan.From{each}", 1): PhraseTemplate(f"{{0}} {each.lower()}") for each in _UNITS[2:]},
    ("string.IsNullOrEmpty", 1): _test("{0} is empty", "{0} is not empty"),
    ("string.IsNullOrWhiteSpace", 1): _test("{0} is blank", "{0} is not blank"),
    ("string.Equals", 2): _test("{0} equals {1}", "{0} does not equal {1}"),
    ("int.Parse", 1): PhraseTemplate("{0} read as a whole number"),
    ("decimal.Parse", 1): PhraseTemplate("{0} read as a decimal"),
    ("DateTime.Parse", 1): PhraseTemplate("{0} read as a date"),
    **{(f"Convert.To{each}", 1): _ROUNDED for each in _CLR_WHOLE_NUMBERS},
    **{(f"decimal.To{each}", 1): _TRUNCATED for each in _CLR_WHOLE_NUMBERS},
    ("Math.Abs", 1): PhraseTemplate("{0} without its sign"),
    ("Math.Sqrt", 1): PhraseTemplate("the square root of {0}"),
    ("Math.Pow", 2): PhraseTemplate("{0} to the power of {1}"),
    ("Math.Max", 2): PhraseTemplate("the larger of {0} and {1}", Precedence.LOOSE),
    ("Math.Min", 2): PhraseTemplate("the smaller of {0} and {1}", Precedence.LOOSE),
    **{
        (f"{owner}.{name}", count): PhraseTemplate(pattern)
        for owner in ("Math", "decimal")
        for name, count, pattern in (
            ("Round", 1, "{0} rounded to a whole number"),
            ("Round", 2, "{0} rounded to {1} decimal places"),
            ("Floor", 1, "the nearest whole number at or below {0}"),
            ("Ceiling", 1, "the nearest whole number at or above {0}"),
            ("Truncate", 1, "the whole part of {0}"),
        )
    },
}
_ACTION_CALLS: dict[tuple[str, int], PhraseTemplate] = {
    (".Add", 1): PhraseTemplate("add {1} to {0}"),
    (".Remove", 1): PhraseTemplate("remove {1} from {0}"),
    (".Clear", 0): PhraseTemplate("empty {0}"),
    ("Console.WriteLine", 1): PhraseTemplate("print {0}"),
}
_INFERENCE_CALLS: dict[tuple[str, int], PhraseTemplate] = {
    ("Exists", 1): _test("{0} is present", "{0} is not present"),
    ("Exists", 2): _test("{1} is present in {0}", "{1} is not present in {0}"),
    ("Match", 2): _test("{1} matches the pattern {0}", "{1} does not match the pattern {0}"),
    ("Before", 2): _test("{0} is before {1}", ""),
    ("After", 2): _test("{0} is after {1}", ""),
    ("Range", 3): _RANGE,
    ("Between", 3): _RANGE,
    ("Power", 2): PhraseTemplate("{0} to the power of {1}"),
    ("FindFirst", 2): PhraseTemplate("the first match of {0} in {1}"),
    ("FindAll", 2): PhraseTemplate("all matches of {0} in {1}"),
    ("Assert", 1): PhraseTemplate("add {0} to the facts"),
    ("Retract", 1): PhraseTemplate("remove {0} from the facts"),
    ("RetractByType", 1): PhraseTemplate("remove all {0} facts"),
    ("Clear", 0): PhraseTemplate("remove all facts"),
}
# For a negative count.
_EARLIER = {f"Add{each}": PhraseTemplate(f"{{1}} {each.lower()} before {{0}}") for each in _UNITS}
_STATICS = {"DateTime.Now": "the time now", "DateTime.Today": "today's date", "string.Empty": '""'}
_MIDPOINTS = {"MidpointRounding.AwayFromZero": "halves away from zero", "MidpointRounding.ToEven": _TO_EVEN}


_SIGNS = {"<=": "≤", ">=": "≥", "*": "×", "/": "÷"}
_ARITHMETIC = {"+": Precedence.SUM, "-": Precedence.SUM, "*": Precedence.PRODUCT, "/": Precedence.PRODUCT}
_WORDY = {
    "%": PhraseTemplate("the remainder of {0} ÷ {1}"),
    "&": PhraseTemplate("{0} & {1}", Precedence.LOOSE),
    "|": PhraseTemplate("{0} | {1}", Precedence.LOOSE),
}
_TOTALS = {"sum": "the sum of", "min": "the smallest", "max": "the largest"}
_HALTS = {None: "stop the run", False: "stop the run", True: "stop the run and drop the waiting rules"}
_TYPES = {"int": "a whole number", "string": "text", "bool": "true or false", "DateTime": "a date"}
_WHOLE_TYPE_NAMES = frozenset({"int", "long", "integer", "short", "byte", "sbyte", "ushort", "uint", "ulong"})
_WHOLE_PROPERTIES = frozenset({"Count", "Length", "Days", "Hours", "Minutes", "Year", "Month", "Day"})


class ExpressionParaphraser:
    """Puts expressions and actions into words. `terms_by_node` has, by a node's id, a term that says the same."""

    def __init__(self, ruleset: RuleSet) -> None:
        self.terms_by_node: Mapping[int, syntax.TermUse] = {}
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
        self._is_exact = False  # what is being read is within the brackets of one of Excel's functions
        self._is_imported = bool(ruleset.target)
        self._stays_whole = False  # what is being read is a calculation that meets no fraction

    def condition(self, node: Node) -> Phrase:
        phrase = self.value(node)
        is_flag = isinstance(node, syntax.Name | syntax.Member | syntax.Index) and phrase.precedence is Precedence.WHOLE
        return Phrase(f"{phrase.text} is true", Precedence.TEST, f"{phrase.text} is false") if is_flag else phrase

    def action(self, node: Node) -> str:
        if id(node) not in self.terms_by_node:
            match node:
                case syntax.Assign(target, value):
                    (phrase,) = self._sides(target, value)[1:]
                    said = phrase.within(Precedence.WORDS) if _is_test(value) else phrase.text
                    return f"set {self.value(target).within(Precedence.WORDS)} to {'whether ' * _is_test(value)}{said}"
                case syntax.Halt(clears):
                    return _HALTS[clears]
                case syntax.Update(target):
                    return f"recheck the rules that read {self.value(target).within(Precedence.WORDS)}"
                case syntax.Call():
                    return (self._phrased_call(node, _ACTION_CALLS) or self._call(node, is_action=True)).text
        return self.value(node).text

    def value(self, node: Node) -> Phrase:
        node = self.terms_by_node.get(id(node), node)
        match node:
            case syntax.TermUse(words, arguments):
                return _term_phrase(words, self._values(arguments))
            case Literal():
                return _literal(node)
            case syntax.Member():
                return self._member(node)
            case syntax.Binary():
                return self._binary(node)
            case syntax.Logical(operator, operands):
                tests = (self.condition(each).within(Precedence.TEST) for each in operands)
                return Phrase(f" {operator} ".join(tests), Precedence.LOOSE)
            case syntax.Within():
                return _negation(self._within(node)) if node.is_negated else self._within(node)
            case syntax.Unary("not", operand):
                return _negation(self.condition(operand))
            case syntax.Unary(_, operand):
                text = self.value(operand).within(Precedence.WHOLE)
                return Phrase(f"-({text})" if text.startswith("-") else f"-{text}")
            case syntax.Call(syntax.This(), name, arguments) if self._is_function(node):
                around, self._is_exact = self._is_exact, True
                inside, self._is_exact = self._list(arguments), around
                return Phrase(f"{name.upper()}({inside})")
            case syntax.Call():
                return self._phrased_call(node, _VALUE_CALLS) or self._call(node)
            case syntax.Index(target, indexes):
                return Phrase(f"{self.value(target).within(Precedence.WHOLE)}[{self._list(indexes)}]")
            case syntax.Cast(type_, operand):
                name = self._printer.type(type_)
                if name in _WHOLE_TYPE_NAMES and self._is_whole(operand) is not True:
                    return _TRUNCATED.of([self.value(operand)])
                return PhraseTemplate("{0} as {1}").of([self.value(operand), Phrase(_TYPES.get(name, name))])
            case syntax.New():
                return self._new(node)
            case syntax.Named(name, value):
                return Phrase(f"{name}: {self.value(value).within(Precedence.TEST)}")
            case syntax.NewArray(_, None, items) if items:
                return Phrase(f"the list ({self._list(items)})")
            case syntax.Aggregate():
                return self._aggregate(node)
            case syntax.Opaque(kind, xml):
                return Phrase(f"‹{'an imported' if xml else 'an empty'} {kind}{' that is not understood' * bool(xml)}›")
            case syntax.Assign() | syntax.Halt() | syntax.Update():
                return Phrase(self.action(node), Precedence.LOOSE)
            case (
                syntax.Name()
                | syntax.This()
                | syntax.TypeReference()
                | syntax.Conditional()
                | syntax.Directed()
                | syntax.NewArray()
                | syntax.Unparsed()
            ):
                return Phrase(self._printer.node(node))
            case _:
                assert_never(node)

    def _is_function(self, node: syntax.Call) -> bool:
        is_spelled_so = node.name.isupper() or (node.name.islower() and not self._is_imported)
        return is_spelled_so and not node.says_this and node.name.upper() in EXCEL_FUNCTIONS

    def _values(self, nodes: Sequence[Node]) -> list[Phrase]:
        return [self.value(each) for each in nodes]

    def _sides(self, *nodes: Node) -> list[Phrase]:
        """The phrases for the sides of a comparison or an assignment."""
        around, self._stays_whole = self._stays_whole, all(map(self._is_whole, nodes))
        found, self._stays_whole = self._values(nodes), around
        return found

    def _list(self, nodes: Sequence[Node]) -> str:
        return ", ".join(each.within(Precedence.TEST) for each in self._values(nodes))

    def _binary(self, node: syntax.Binary) -> Phrase:
        operator, sides = node.operator, (node.left, node.right)
        left, right = self._values(sides) if operator in (*_ARITHMETIC, *_WORDY) else self._sides(*sides)
        if operator in _WORDY:
            return _WORDY[operator].of((left, right))
        sign = _SIGNS.get(operator, operator)
        if operator in _ARITHMETIC:
            precedence = _ARITHMETIC[operator]
            texts = left.within(precedence), right.within(Precedence(precedence + 1))
            if operator == "/":  # 7 ÷ 2 may drop the remainder, and 7 ÷ 2.0 does not
                texts = _with_point(sides[0], texts[0]), _with_point(sides[1], texts[1])
                if note := self._remainder_note(node):
                    return Phrase(f"{texts[0]} {sign} {texts[1]} {note}", Precedence.WORDS)
            return Phrase(f"{texts[0]} {sign} {texts[1]}", precedence)
        subject, other = left.within(Precedence.WORDS), right.within(Precedence.WORDS)
        if operator not in ("==", "!="):
            return Phrase(f"{subject} {sign} {other}", Precedence.TEST)
        equal = Phrase(f"{subject} is {other}", Precedence.TEST, f"{subject} is not {other}")
        if isinstance(node.right, Literal) and id(node.right) not in self.terms_by_node:
            if node.right.value is None:
                equal = Phrase(f"{subject} has no value", Precedence.TEST, f"{subject} has a value")
            elif node.right.type is types.BOOL and (left.negated or self._is_sentence(node.left)):
                equal = left if node.right.value else _negation(left)  # which is how WF stores `not` and `!=`
        return equal if operator == "==" else _negation(equal)

    def _within(self, node: syntax.Within) -> Phrase:
        subject, *values = (each.within(Precedence.WORDS) for each in self._sides(node.subject, *node.operands))
        said = f"one of ({', '.join(values)})" if node.form == "list" else _RANGES[node.form].format(*values)
        return Phrase(f"{subject} is {said}", Precedence.TEST, f"{subject} is not {said}")

    def _remainder_note(self, quotient: syntax.Binary) -> str:
        """The words that warn of a dropped remainder, since no spreadsheet divides whole numbers that way."""
        sides = quotient.left, quotient.right
        wholes = [*map(self._is_whole, sides)]
        if False in wholes or self._is_exact:
            return ""
        if None in wholes:
            return "with any remainder dropped if both are whole numbers" * self._may_truncate(sides)
        values = [each.value for each in sides if isinstance(each, Literal)]
        if len(values) == 2 and (values[1] == 0 or values[0] % values[1] == 0):
            return ""
        is_exact = len(values) == 2 and not (self._truncates or self._stays_whole)  # as it meets a fraction
        return "" if is_exact else "with any remainder dropped"

    def _may_truncate(self, sides: Sequence[Node]) -> bool:
        """Whether a quotient of undeclared types may drop its remainder. If not, it would be an error."""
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
        return None if name is None else name in _WHOLE_TYPE_NAMES

    def _is_sentence(self, node: Node) -> bool:
        is_worded_call = isinstance(node, syntax.Call) and id(node) in self.terms_by_node
        return _is_test(node) or isinstance(node, syntax.TermUse) or is_worded_call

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
                return PhraseTemplate("the number of {0}").of([owner])
            if (name, kind) == ("Length", "string"):
                return PhraseTemplate("the length of {0}").of([owner])
        text = self._member_text(owner, name)
        return Phrase(_STATICS.get(text, text))

    def _member_text(self, owner: Phrase, name: str) -> str:
        is_plain = owner.precedence is Precedence.WHOLE and not owner.text.startswith("-")
        return f"{owner.text if is_plain else f'({owner.text})'}.{name if name.isidentifier() else f'`{name}`'}"

    def _is_authors_method(self, node: syntax.Call) -> bool:
        """Whether an imported rule calls its author's own code, and not the library or the engine."""
        if isinstance(node.target, syntax.This):
            return self._is_imported and not self._is_inference
        known = (types.STRING, types.DATETIME, types.TIMESPAN, types.DECIMAL, types.ListType(types.STRING))
        is_named = isinstance(node.target, syntax.Name | syntax.TypeReference)
        is_library = self._printer.node(node.target).strip("`") in TYPE_NAMES if is_named else False
        return self._is_imported and not (is_library or any(node.name in instance_members(each) for each in known))

    def _authors_call(self, node: syntax.Call, is_action: bool) -> Phrase:
        """The call in the words of its method's name. One inside another is bracketed."""
        words, values = name_words(node.name), self._values(node.arguments)
        given = ", ".join(each.within(Precedence.WHOLE) for each in values)
        given = f"({given})" if values[1:] else given
        owner = "" if isinstance(node.target, syntax.This) else self.value(node.target).within(Precedence.WHOLE)
        if is_action:
            return Phrase(f"{owner and f'have {owner} '}{words}{given and f' with {given}'}", Precedence.WORDS)
        verb, _, rest = words.partition(" ")
        noun = rest if verb in ("get", "return") and rest else f"answer to “{words}”"
        text = f"{owner}’s {noun}" if owner else f"the {noun}"
        return Phrase(f"{text}{given and f' for {given}'}", Precedence.WORDS)

    def _call(self, node: syntax.Call, *, is_action: bool = False) -> Phrase:
        if self._is_authors_method(node):
            return self._authors_call(node, is_action)
        if not isinstance(node.target, syntax.This):
            return Phrase(f"{self._member_text(self.value(node.target), node.name)}({self._list(node.arguments)})")
        if self._is_inference and node.name == "Run" and node.arguments:
            name, *facts = node.arguments
            return Phrase(f"run the ruleset {self._list([name])}{f' on {self._list(facts)}' if facts else ''}")
        return Phrase(f"{node.name}({self._list(node.arguments)})")

    def _phrased_call(self, node: syntax.Call, table: Mapping[tuple[str, int], PhraseTemplate]) -> Phrase | None:
        arguments, count = node.arguments, len(node.arguments)
        if isinstance(node.target, syntax.This):
            wording = _INFERENCE_CALLS.get((node.name, count)) if self._is_inference else None
            return wording.of(self._values(arguments)) if wording else None
        if isinstance(node.target, syntax.Name | syntax.TypeReference | syntax.Member):
            owner = self._printer.node(node.target).strip("`").removeprefix("System.")
            name = f"{owner.lower() if owner in ('String', 'Decimal') else owner}.{node.name}"
            last = self._printer.node(arguments[-1]) if node.name == "Round" and count else ""
            halves = _MIDPOINTS.get(last.replace("`", "").removeprefix("System."))
            if wording := table.get((name, count - bool(halves))):
                phrase = wording.of(self._values(arguments))
                return phrase._replace(text=f"{phrase.text} ({halves or _TO_EVEN})") if last else phrase
        if count == 1 and node.name in _EARLIER and (positive := self._negated(arguments[0])):
            return _EARLIER[node.name].of([self.value(node.target), positive])
        wording = table.get((f".{node.name}", count))
        return wording.of(self._values((node.target, *arguments))) if wording else None

    def _negated(self, node: Node) -> Phrase | None:
        """The rest of a number that is written with a minus."""
        if id(node) in self.terms_by_node:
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
                return Phrase(day_words(datetime(*parts)))
        return Phrase(f"a new {name}{f' ({self._list(node.arguments)})' if node.arguments else ''}")

    def _aggregate(self, node: syntax.Aggregate) -> Phrase:
        each = f"{self._printer.type(node.type)} {node.variable}" if node.type else node.variable
        each += f" in {self.value(node.items).within(Precedence.WHOLE)}" if node.items else ""
        where = f" where {self.condition(node.where).within(Precedence.TEST)}" if node.where else ""
        if node.function not in ("any", "all"):
            value = self.value(node.value).within(Precedence.SUM) if node.value else node.variable
            start = f"{_TOTALS[node.function]} {value} over" if node.function in _TOTALS else "the count of"
            start += f" {value} over" if node.function == "count" and node.value else ""
            return Phrase(f"{start} each {each}{where}", Precedence.LOOSE)
        test = self.condition(node.value).within(Precedence.TEST) if node.value else ""
        if node.function == "all":
            said = f"for every {each}{where}, {test}" if test else f"for every {each},{where.removeprefix(' where')}"
            return Phrase(said, Precedence.LOOSE)
        rest = f"{each}{where}{test and f' for which {test}'}"
        return Phrase(f"there is some {rest}", Precedence.LOOSE, f"there is no {rest}")


def _negation(test: Phrase) -> Phrase:
    if test.negated:
        return Phrase(test.negated, test.precedence, test.text)
    return Phrase(f"not ({test.text})", Precedence.TEST)


def _is_test(node: Node) -> bool:
    if isinstance(node, syntax.Binary):
        return node.operator not in _ARITHMETIC and node.operator not in _WORDY
    if isinstance(node, syntax.Aggregate):
        return node.function in ("any", "all")
    is_negation = isinstance(node, syntax.Unary) and node.operator == "not"
    return is_negation or isinstance(node, syntax.Logical | syntax.Within)


def _with_point(node: Node, text: str) -> str:
    return f"{text}.0" if isinstance(node, Literal) and node.type in types.FRACTIONS and text.isdigit() else text


def _literal(literal: Literal) -> Phrase:
    if isinstance(literal.value, datetime) and not literal.value.microsecond:
        return Phrase(day_words(literal.value))
    if literal.type in types.WHOLE_NUMBERS:
        return Phrase(str(literal.value))
    if isinstance(literal.value, str) and "local-name()" in literal.value:
        literal = Literal(literal.type, readable_xpath(literal.value))
    text = literal_text(literal)
    if literal.type in types.FRACTIONS and text[-2:-1].isdigit():
        return Phrase(text.rstrip("mdf"))
    return Phrase("no value" if literal.value is None else text)
