"""The entries of a `.ruleset` file: what each item is written as, and how the one-line ones are read.

Those are names, details, slots, facts, members, enums, the heads of terms, value sets, `uses` and settings.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from typing import Any, assert_never, get_args, get_type_hints

from engine.facts.json_codec import parse_json
from engine.formats.ruleset.blocks import HEAD, BlockEntry, FileLine, RepeatedKeys
from engine.language.syntax.lexer import QUOTED_NAME, QUOTED_TEXT, WORD, WORDING, Token
from engine.language.syntax.literals import (
    RuleSyntaxError,
    quoted_text,
    read_name,
    read_wording,
    word_text,
    wording_text,
)
from engine.language.syntax.parser import parse_slots, parse_type
from engine.language.syntax.printer import Printer, slots_text, type_text
from engine.library.dates import zone_named
from engine.model.documents import (
    WAIVER,
    CodeDeclaration,
    Definition,
    Details,
    EnumDeclaration,
    FactDeclaration,
    Item,
    MemberDeclaration,
    NamedCondition,
    ParameterDeclaration,
    Rule,
    RuleSet,
    Scenario,
    Slot,
    Term,
    TermParameter,
    UnparsedSlot,
    ValueSet,
    Vocabulary,
    VocabularyUse,
)
from engine.model.errors import RuleError
from engine.model.settings import SETTINGS, Setting
from engine.model.syntax import TypeName
from engine.model.tables import DecisionTable
from engine.model.types import Dependency

_BINDINGS = get_args(get_args(get_type_hints(MemberDeclaration)["binding"])[0])
_NAME = f"(?:{WORD}|{QUOTED_NAME})"
_PATH = rf"{_NAME}(?:\.{_NAME})*"
_FACT = re.compile(rf"fact\s+({_NAME})(?:\s+extends\s+({_NAME}))?(\s+external)?")
_ENUM = re.compile(rf"enum\s+({_NAME})\s*:(.*)", re.DOTALL)
_ENUM_VALUE = re.compile(rf"\s*({_NAME})(?:\s*=\s*(-?[0-9]{{1,20}}))? *(?:[,\n]\s*|\Z)")
_CODE = r"[a-z][a-z-]*"
_DETAIL = re.compile(rf"({QUOTED_TEXT})\s*({QUOTED_TEXT})")
_PARAMETER = re.compile(rf"({QUOTED_TEXT})(?:\s*=\s*({QUOTED_TEXT}))?")
_DEPENDENCY = re.compile(rf"(reads|writes)(\s+parameter)?\s*({QUOTED_TEXT})")
_CODE_LINE = re.compile(
    rf"(?P<kind>(?:static\s+)?method(?=\s+{_NAME}\()|(?:constructor|indexer)(?=\()"
    rf"|static\s+(?:field|property)(?=\s+{_NAME}\s*:))\s*(?P<name>{_NAME})?(?:\((?P<parameters>[^()]*)\))?"
    rf"(?:\s*:\s*(?P<type>(?:{QUOTED_NAME}|[^=`])+?))?(?:\s*=\s*(?P<value>{QUOTED_TEXT}|[-+.\w]+))?"
    rf"(?P<options>(?:\s+(?:readonly|{_DEPENDENCY.pattern}))*+)"
)
_INTERFACE = re.compile(rf"implements\s+(?!(?:field|property|array|extension)$)({_NAME})")
_CODE_PARAMETER = re.compile(rf"(?:^|,)\s*(?:(out|ref|params)\s+)?({_NAME})\s*:")
_OPTION = re.compile(
    rf"\s+(?:{'|'.join(_BINDINGS)}|from\s*{QUOTED_TEXT}|sideeffects\s+(?:true|false)|detail\s*{_DETAIL.pattern}"
    rf"|spaces\s+(?:replace|collapse)|as\s+(?:date|time)|(?:empty|shown)\s*{QUOTED_TEXT}"
    rf"|readonly|private|{_DEPENDENCY.pattern})"
)
_MEMBER = re.compile(
    rf"(?P<path>{_PATH})(?:\s*:\s*(?P<type>(?:{QUOTED_NAME}|[^=`])+?))?(?:\s*=\s*(?P<default>.+?))?"
    rf"(?P<options>(?:{_OPTION.pattern})*+)"
)
_TERM_PARAMETER = re.compile(rf"({WORDING})(?:\{{\s*({_NAME})\s*:([^{{}}]*)\}}|\]\s*(=|does\b))")
_TERM = re.compile(r"term\s*\[")
_VALUES = re.compile(rf"values\s+({_NAME})\s*:([^=]+)=(.*)")
_USES = re.compile(rf"({QUOTED_TEXT})\s*([\w.+-]*|{QUOTED_TEXT})")
_TERM_ADVICE = (
    "Write a term like this: term [the order is large] = Total > 1000, "
    "or term [give {percent: decimal} percent off] does Discount = percent / 100."
)


class RulesetSyntaxError(Exception):
    """A line of a `.ruleset` file cannot be read. Its text says what to write instead.

    `line` is given where the fault is not on its item's first line.
    """

    def __init__(self, advice: str, line: int | None = None) -> None:
        super().__init__(advice)
        self.line = line


def read_text(text: str) -> str:
    """The text that stands in double quotes."""
    if not re.fullmatch(QUOTED_TEXT, text):
        raise RulesetSyntaxError('A name or a description goes in straight double quotes, like "Volume discount".')
    try:
        return str(json.loads(text, strict=False))
    except ValueError:
        raise RulesetSyntaxError("This text has an unknown escape. For a backslash, write two.") from None


def _read_word(text: str) -> str:
    if not re.fullmatch(_NAME, text):
        raise RulesetSyntaxError("One name belongs here. Put it in backticks if it has spaces or signs.")
    try:
        return read_name(Token("NAME", text, (0, len(text))))
    except RuleSyntaxError as fault:
        raise RulesetSyntaxError(fault.message) from None


def _read_type(text: str) -> TypeName:
    try:
        return parse_type(text)
    except RuleError as error:
        raise RulesetSyntaxError(error.message) from None


def _read_path(text: str) -> tuple[str, ...]:
    return tuple(map(_read_word, re.findall(_NAME, text)))


def _read_detail(text: str) -> tuple[str, str]:
    detail = _DETAIL.fullmatch(text)
    if detail is None:
        raise RulesetSyntaxError('A detail is a name and a value, like detail "modifiedby" "Sales".')
    return read_text(detail[1]), read_text(detail[2])


def _read_waiver(text: str) -> tuple[str, str]:
    waiver = re.fullmatch(rf"({_CODE})\s+({QUOTED_TEXT})", text)
    if waiver is None or not read_text(waiver[2]).strip():
        example = 'waive table-gap "We do not ship there"'
        raise RulesetSyntaxError(f"A waiver is a check's code and a reason, like {example}.")
    return WAIVER + waiver[1], read_text(waiver[2])


def _detail_text(name: str, value: str) -> str:
    if re.fullmatch(WAIVER + _CODE, name) and value.strip():
        return f"{name} {quoted_text(value)}"
    return f"detail {quoted_text(name)} {quoted_text(value)}"


def read_parameter(text: str) -> tuple[str, str | None]:
    parameter = _PARAMETER.fullmatch(text)
    if parameter is None:
        raise RulesetSyntaxError('A parameter is a type and perhaps a default, like parameter "int" = "0".')
    return read_text(parameter[1]), parameter[2] and read_text(parameter[2])


def _parameter_text(type_: str, default: str | None) -> str:
    return f"parameter {quoted_text(type_)}" + ("" if default is None else f" = {quoted_text(default)}")


def read_slots(text: str) -> tuple[Slot, ...]:
    """The slots of a `for` line. Text that does not parse gives one `UnparsedSlot`, joined to one line."""
    try:
        return parse_slots(text)
    except RuleError as error:
        return (UnparsedSlot(text=" ".join(text.splitlines()).strip(), message=error.message),)


def for_text(slots: tuple[Slot, ...]) -> str:
    return slots[0].text if slots and isinstance(slots[0], UnparsedSlot) else slots_text(slots)


def is_clr_line(line: FileLine) -> bool:
    return bool(re.match(r'clr\s*"', line.code))


def read_fact_head(code: str) -> tuple[str, str, bool]:
    """A fact's name, its base, and whether it is external."""
    head = _FACT.fullmatch(code)
    if head is None:
        raise RulesetSyntaxError("Write a fact like this: fact Order, or fact RushOrder extends Order.")
    return _read_word(head[1]), _read_word(head[2]) if head[2] else "", bool(head[3])


def _fact_head_text(fact: FactDeclaration) -> str:
    base = f" extends {word_text(fact.base)}" if fact.base else ""
    return f"fact {word_text(fact.name)}{base}{' external' if fact.is_external else ''}"


def read_member(line: FileLine, is_external: bool) -> MemberDeclaration:
    match = _MEMBER.fullmatch(line.code)
    if match is None or not (match["type"] or (is_external and not match["default"])):
        raise RulesetSyntaxError("Write a member with its type, like Total: decimal or Discount: decimal = 0.")
    path = _read_path(match["path"])
    if len(path) > 1 and not is_external:
        raise RulesetSyntaxError(f"Declare {path[-1]} in the fact that it belongs to.")
    type_ = _read_type(match["type"]) if match["type"] else None
    default = match["default"] and _read_default(match["default"])
    return MemberDeclaration(path, type_, default, **_read_options(match["options"]), line=line.number)


# By its keyword, the field that an option of a member sets, and what reads its value. A binding is a keyword alone.
_OPTION_FIELDS: dict[str, tuple[str, Callable[[str], object]]] = {
    "from": ("source", read_text),
    "spaces": ("spaces", str),
    "as": ("form", str),
    "empty": ("when_empty", read_text),
    "shown": ("shown", read_text),
    "readonly": ("is_read_only", bool),
    "private": ("is_private", bool),
    "sideeffects": ("side_effects", lambda text: text == "true"),
}


def _read_options(text: str) -> dict[str, Any]:
    """The fields of a member that follow its type and default, in any order."""
    options: dict[str, Any] = {}
    details = []
    for match in _OPTION.finditer(text):
        option = FileLine(0, match[0], "")
        if dependency := _DEPENDENCY.fullmatch(match[0].strip()):
            kind: Any = dependency[1]
            new = Dependency(kind, read_text(dependency[3]), bool(dependency[2]))
            options["dependencies"] = (*options.get("dependencies", ()), new)
            continue
        if option.word == "detail":
            details.append(_read_detail(option.argument))
            continue
        name, read = _OPTION_FIELDS.get(option.word, ("binding", str))
        value = read(option.argument or option.word)
        if name in options:
            cause = f"`{option.code}` repeats or contradicts an earlier part of this line."
            raise RulesetSyntaxError(f"{cause} Remove one.")
        options[name] = value
    return {**options, "details": tuple(details)}


def _read_default(text: str) -> str:
    if text not in ("true", "false", "null") and re.fullmatch(_PATH, text):
        return quoted_text(_read_path(text)[-1])
    try:
        parse_json(text)
    except RuleError:
        advice = 'Write, for example, 0, 1.5, false, "text" or [].'
        raise RulesetSyntaxError(f"The default {text} is not JSON. {advice}") from None
    return text


def member_text(member: MemberDeclaration) -> str:
    text = ".".join(map(word_text, member.path))
    if member.type:
        text += f": {type_text(member.type)}"
    if member.default is not None:
        text += " = " + re.sub(r"\s*[\r\n]\s*", " ", member.default)
    options = (
        member.binding,
        member.source and f"from {quoted_text(member.source)}",
        member.form and f"as {member.form}",
        member.spaces and f"spaces {member.spaces}",
        member.when_empty and f"empty {quoted_text(member.when_empty)}",
        member.shown and f"shown {quoted_text(member.shown)}",
        "" if member.side_effects is None else f"sideeffects {str(member.side_effects).lower()}",
        "private" * member.is_private,
        *_access_words(member),
        *(_detail_text(*each) for each in member.details),
    )
    return " ".join((text, *filter(None, options)))


def _access_words(line: MemberDeclaration | CodeDeclaration) -> Iterator[str]:
    yield "readonly" * line.is_read_only
    for each in line.dependencies:
        yield f"{each.kind}{' parameter' * each.on_parameter} {quoted_text(each.path)}"


def read_code(line: FileLine) -> CodeDeclaration | None:
    """The method, constructor, indexer, static member or interface that a line of a fact declares, if any."""
    if interface := _INTERFACE.fullmatch(line.code):
        return CodeDeclaration("implements", type=TypeName(_read_word(interface[1])))
    if not (match := _CODE_LINE.fullmatch(line.code)):
        return None
    parts: list[Any]
    start, *parts = _CODE_PARAMETER.split(match["parameters"] or "")
    if start.strip():
        raise RulesetSyntaxError("Write a method like this: method Rate(zone: string, out days: int): decimal.")
    parameters = tuple(
        ParameterDeclaration(_read_word(name), _read_type(type_.strip()), passing or "in")
        for passing, name, type_ in zip(parts[::3], parts[1::3], parts[2::3], strict=True)
    )
    kind: Any = " ".join(match["kind"].split())
    name, type_ = (
        _read_word(match["name"]) if match["name"] else "",
        _read_type(match["type"]) if match["type"] else None,
    )
    options = {key: value for key, value in _read_options(match["options"]).items() if key != "details"}
    return CodeDeclaration(kind, name, parameters, type_, match["value"] and _read_default(match["value"]), **options)


def code_text(line: CodeDeclaration) -> str:
    text = f"{line.kind} {word_text(line.name)}" if line.name else line.kind
    if line.kind.endswith(("method", "constructor", "indexer")):
        parameters = (f"{e.passing} {word_text(e.name)}: {type_text(e.type)}" for e in line.parameters)
        text += f"({', '.join(each.removeprefix('in ') for each in parameters)})"
    if line.type:
        text += f" {word_text(line.type.name)}" if line.kind == "implements" else f": {type_text(line.type)}"
    return " ".join(filter(None, (text, line.value and f"= {line.value}", *_access_words(line))))


def read_enum(lines: list[str]) -> tuple[str, tuple[tuple[str, int], ...]]:
    """An enum's name, and the name and number of each of its values."""
    advice = "Write an enum like this: enum Tier: Basic, Silver, Gold = 5."
    head = _ENUM.fullmatch("\n".join(lines).strip())
    if head is None:
        raise RulesetSyntaxError(advice)
    values: dict[str, int] = {}
    position, number = 0, -1
    while position < len(head[2]):
        value = _ENUM_VALUE.match(head[2], position)
        if value is None:
            raise RulesetSyntaxError(advice)
        name = _read_word(value[1])
        if name in values:
            raise RulesetSyntaxError(f"This enum names {name} twice. Remove one of them.")
        number = values[name] = int(value[2]) if value[2] else number + 1
        position = value.end()
    return _read_word(head[1]), tuple(values.items())


def enum_text(enum: EnumDeclaration) -> str:
    expected = (0, *(number + 1 for _, number in enum.values))
    values = (
        word_text(name) if number == implied else f"{word_text(name)} = {number}"
        for (name, number), implied in zip(enum.values, expected, strict=False)
    )
    return f"enum {word_text(enum.name)}: {', '.join(values)}".rstrip()


def read_term_head(text: str) -> tuple[tuple[str, ...], tuple[TermParameter, ...], bool, int]:
    """The words, the parameters, whether the term is an action, and where its body starts."""
    words: list[str] = []
    parameters: list[TermParameter] = []
    match = _TERM.match(text)
    while match and (match := _TERM_PARAMETER.match(text, match.end())):
        words.append(read_wording(match[1]))
        if match[4]:
            return tuple(words), tuple(parameters), match[4] != "=", match.end()
        parameters.append(TermParameter(_read_word(match[2]), _read_type(match[3].strip())))
    raise RulesetSyntaxError(_TERM_ADVICE)


def _term_head_text(term: Term) -> str:
    first, *rest = map(wording_text, term.words)
    holes = (f"{{{word_text(each.name)}: {type_text(each.type)}}}" for each in term.parameters)
    wording = first + "".join(hole + word for hole, word in zip(holes, rest, strict=True))
    return f"term [{wording}] {'does' if term.is_action else '='}"


def read_value_set(code: str) -> ValueSet:
    match = _VALUES.fullmatch(code)
    if match is None:
        examples = 'values Percent: decimal = [0..100], or values Zone: string = "EU", "US"'
        raise RulesetSyntaxError(f"Write a range or a set like this: {examples}.")
    return ValueSet(_read_word(match[1]), _read_type(match[2].strip()), match[3].strip())


def _value_set_text(values: ValueSet) -> str:
    return f"values {word_text(values.name)}: {type_text(values.type)} = {' '.join(values.test.splitlines())}".rstrip()


def read_use(text: str) -> VocabularyUse:
    match = _USES.fullmatch(text)
    if match is None:
        raise RulesetSyntaxError('Name a vocabulary, and perhaps its version, like uses "Sales words" 1.2.')
    return VocabularyUse(read_text(match[1]), read_text(match[2]) if match[2].startswith('"') else match[2])


def _use_text(use: VocabularyUse) -> str:
    return f"uses {quoted_text(use.name)} {_version_text(use.version)}".rstrip()


def _version_text(version: str) -> str:
    return version if re.fullmatch(r"[\w.+-]*", version) else quoted_text(version)


def _read_value(setting: Setting, text: str) -> object:
    """The value of a setting, from the text after its keyword."""
    match setting.kind:
        case "flag":
            if text:
                raise RulesetSyntaxError(f"This word stands alone on its line. Remove `{text}`.")
            return not setting.default
        case "number":
            if not re.fullmatch(r"[+-]?[0-9]{1,18}", text) or int(text) not in setting.numbers:
                raise RulesetSyntaxError(setting.advice.format(f"{setting.keyword} "))
            return int(text)
        case "choice":
            if text not in (choices := dict(setting.choices)):
                raise RulesetSyntaxError(f"`{setting.keyword}` is followed by one of: {', '.join(choices)}.")
            return choices[text]
        case "text":
            return read_text(text)
        case "name":
            return _read_word(text)
        case "code":
            if not text:
                raise RulesetSyntaxError(f"Something must follow `{setting.keyword}`, or else remove the line.")
            return text
        case "version":
            return text if re.fullmatch(r"[\w.+-]+", text) else read_text(text)
        case "zone":
            try:
                zone_named(name := read_text(text))
            except ValueError as error:
                raise RulesetSyntaxError(str(error)) from None
            return name
        case _:
            assert_never(setting.kind)


def _value_text(setting: Setting, value: Any) -> str:
    match setting.kind:
        case "flag":
            return ""
        case "number" | "code":
            return str(value)
        case "choice":
            return setting.word_for(value)
        case "text" | "zone":
            return quoted_text(value)
        case "name":
            return word_text(value)
        case "version":
            return _version_text(value)
        case _:
            assert_never(setting.kind)


def _setting_lines(item: object) -> Iterator[tuple[str, str]]:
    """The keyword and the line of each setting that the item has to state."""
    for each in SETTINGS[type(item)]:
        if each.is_stated_in(item):
            yield each.keyword, f"{each.keyword} {_value_text(each, each.value_in(item))}".rstrip()


def _detail_lines(details: Details) -> list[tuple[object, str]]:
    """The key and the line of each detail or waiver."""
    keys = RepeatedKeys()
    return [(keys.next(name), _detail_text(name, value)) for name, value in details]


def item_entries(item: Item, printer: Printer) -> Iterator[tuple[object, str]]:
    """The key and the text of each entry that an item is written as, but for a table's grid. A text may be empty."""
    match item:
        case RuleSet():
            yield HEAD, f"ruleset {quoted_text(item.name)}"
            yield from _setting_lines(item)
            yield from ((each, _use_text(each)) for each in item.uses)
            yield from _detail_lines(item.details)
        case Rule(is_formula=True):
            yield HEAD, f"formula {printer.text(item.then)}"
            yield from _setting_lines(item)
            yield from _detail_lines(item.details)
            yield _line("for", for_text(item.slots))
        case Rule():
            yield HEAD, f"{'table' if item.table else 'rule'} {quoted_text(item.name)}"
            yield from _setting_lines(item)
            yield from _detail_lines(item.details)
            yield _line("for", for_text(item.slots))
            for part, clause in item.clauses.items():
                yield _line(part, printer.text(clause))
            if item.table:
                yield from _setting_lines(item.table)
        case Term():
            yield HEAD, f"{_term_head_text(item)} {printer.text(item.body)}"
            yield from _setting_lines(item)
            yield from _detail_lines(item.details)
        case ValueSet():
            yield HEAD, _value_set_text(item)
            yield from _setting_lines(item)
        case NamedCondition():
            yield HEAD, f"condition {quoted_text(item.name)} = {printer.text(item.condition)}"
        case FactDeclaration():
            yield HEAD, _fact_head_text(item)
            yield from _setting_lines(item)
            yield from _detail_lines(item.details)
            keys = RepeatedKeys()
            for member in item.members:
                yield keys.next(member.path), member_text(member)
            yield from ((keys.next(text), text) for text in map(code_text, item.code))
        case EnumDeclaration():
            yield HEAD, enum_text(item)
            yield _line("clr", item.clr and quoted_text(item.clr))
        case Vocabulary():
            yield HEAD, f"vocabulary {quoted_text(item.name)}"
            yield from _setting_lines(item)
            yield from _detail_lines(item.details)
        case Definition():
            yield HEAD, f"definition {quoted_text(item.name)}"
            yield from _setting_lines(item)
            for number, parameter in enumerate(item.parameters, 1):
                yield number, _parameter_text(*parameter)
            yield from _detail_lines(item.details)
        case Scenario():
            yield HEAD, f"scenario {quoted_text(item.name)}"
            yield "given", f"given {item.given}"
            for number, (method, value) in enumerate(item.answers, 1):
                yield ("answer", number), f"answer {method} = {value}"
            for number, expectation in enumerate(item.expectations, 1):
                yield ("expect", number), f"expect {expectation}"


def _line(word: str, text: str) -> tuple[str, str]:
    return word, text and f"{word} {text}"


class SettingsReader:
    """Reads the settings of one item, which is of these kinds, and gathers its details.

    `advice` is the message for a line that is neither.
    """

    def __init__(self, *kinds: type, advice: str = "") -> None:
        self.keys = RepeatedKeys()
        self._details: Details = ()
        self._values: dict[Setting, object] = {}
        self._settings = {each.first_word: each for kind in kinds for each in SETTINGS[kind]}
        self._advice = advice
        self._takes_waivers = kinds[0] in (Rule, Term)

    def read(self, entry: BlockEntry) -> tuple[object, object]:
        """The entry's key and its value."""
        line = entry.lines[0]
        if line.word == "detail" or (line.word == "waive" and self._takes_waivers):
            name, value = (_read_detail if line.word == "detail" else _read_waiver)(line.argument)
            self._details += ((name, value),)
            return self.keys.next(name), value
        if (setting := self._settings.get(line.word)) is None:
            raise RulesetSyntaxError(self._advice)
        if not (keyword := re.match(setting.keyword.replace(" ", r"\s+") + r"\b", line.code)):
            raise RulesetSyntaxError(f"Write `{setting.keyword}`.")
        text = line.code[keyword.end() :].strip()
        return setting.keyword, self._values.setdefault(setting, _read_value(setting, text))

    def fields(self, kind: type) -> dict[str, Any]:
        """What has been read of this kind of item, by its fields. Of two lines for one setting, the first counts."""
        stated = {each.field: value for each, value in self._values.items() if each.owner is kind}
        return stated if kind is DecisionTable else stated | {"details": self._details}
