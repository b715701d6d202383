"""A Then or an Else as steps, each a verb, its subject and some values, and back to text.

Lines that are not changed keep their text, and so does every comment.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

from engine.assistance.condition_builder import (
    FieldChoice,
    ValuePlace,
    as_operand,
    fact_choices,
    field_key,
    plain_value,
    term_blanks,
    with_arguments,
)
from engine.assistance.snippets import Snippet
from engine.facts.display import is_percentage
from engine.language.syntax.lexer import CLOSING, OPENING, scan
from engine.language.syntax.literals import word_text
from engine.language.syntax.parser import parse_actions
from engine.language.syntax.printer import name_text, term_text
from engine.model import syntax, types
from engine.model.types import FactType, Function, ListType, without_null

SET, TERM, CALL, STOP = "Set", "Do", "Call", "Stop the run"
ADD, REMOVE = "Add to list", "Remove from list"
CREATE, ASSERT, UPDATE, RETRACT = "Assert a new", "Assert again", "Update", "Retract"
_BY_AMOUNT = {"+": "Increase", "-": "Decrease"}
_BY_SHARE = {"+": "Increase by %", "-": "Decrease by %"}
_SIGNS = {verb: sign for verbs in (_BY_AMOUNT, _BY_SHARE) for sign, verb in verbs.items()}
_METHODS = {"Add": ADD, "Remove": REMOVE}
_ON_FACTS = {"Assert": ASSERT, "Update": UPDATE, "Retract": RETRACT}
_VERBS = (SET, *_SIGNS, ADD, REMOVE, TERM, CALL, CREATE, *_ON_FACTS.values(), STOP)
_MOST_MEMBERS = 40  # of a new fact, each of which has a box


@dataclass(frozen=True, slots=True)
class ActionForm:
    """A verb with one of its subjects. `text` names that subject, and `joint` is the word before the values."""

    verb: str
    label: str = ""
    text: str = ""
    blanks: tuple[ValuePlace, ...] = ()
    joint: str = ""


Forms: TypeAlias = Mapping[str, Mapping[object, ActionForm]]  # by the verb, and then by the subject's key


@dataclass(frozen=True, slots=True)
class ActionLine:
    """An action with its values, which are rule text. Without a form, `written` is whatever stands in the line."""

    form: ActionForm | None = None
    values: tuple[str, ...] = ()  # a member that a new fact is not given has an empty one
    written: str = ""  # the text that it was read from
    before: str = ""  # blank lines and indentation
    after: str = ""  # a comment, and the space around it

    @property
    def comment(self) -> str:
        return "".join(self.after.partition("#")[1:]).strip()


def action_forms(snippet: Snippet, fields: Mapping[object, FieldChoice]) -> Forms:
    """All that an action can be. A verb without subjects is left out, except Set, whose member can be made."""
    found: dict[str, dict[object, ActionForm]] = {verb: {} for verb in _VERBS}
    for key, form in (*_of_members(fields), *_of_terms(snippet), *_of_methods(snippet, fields), *_of_facts(snippet)):
        found[form.verb].setdefault(key, form)
    found[STOP][None] = ActionForm(STOP)
    return {verb: forms for verb, forms in found.items() if forms or verb == SET}


def _of_members(fields: Mapping[object, FieldChoice]) -> Iterator[tuple[object, ActionForm]]:
    for key, field in fields.items():
        type_, blank = without_null(field.type), field.blank
        verbs = {}
        if isinstance(type_, ListType):
            verbs = {} if type_.is_array else dict.fromkeys(_METHODS.values(), "")
        elif field.member and not field.member.is_read_only:
            is_number = type_ in types.NUMBERS or type_ in (types.UNKNOWN, types.TIMESPAN)
            verbs = {SET: "to"} | dict.fromkeys(_BY_AMOUNT.values() if is_number else (), "by")
        for verb, joint in verbs.items():
            yield key, ActionForm(verb, field.label, field.text, (blank,), joint)
        if SET in verbs and (type_ in types.FRACTIONS or type_ is types.UNKNOWN):
            for verb in _BY_SHARE.values():
                yield key, ActionForm(verb, field.label, field.text, (ValuePlace(blank.name, type_, "0%"),), "by")


def _of_terms(snippet: Snippet) -> Iterator[tuple[object, ActionForm]]:
    for key, term in snippet.checked.scope.terms.visible.items():
        if term.is_action:
            yield key, ActionForm(TERM, "…".join(term.words), term_text(term), term_blanks(snippet, term))


def _of_methods(snippet: Snippet, fields: Mapping[object, FieldChoice]) -> Iterator[tuple[object, ActionForm]]:
    def forms(owner: object, start: str, overloads: Iterable[Function]) -> Iterator[tuple[object, ActionForm]]:
        for each in overloads:
            if not each.is_variadic and all(parameter.direction == "in" for parameter in each.parameters):
                blanks = tuple(ValuePlace(given.name, without_null(given.type)) for given in each.parameters)
                text = f"{start}.{word_text(each.name)}" if start else name_text(each.name)
                label = f"{text}({', '.join(blank.name for blank in blanks)})"
                yield (owner, each.name, len(blanks)), ActionForm(CALL, label, text, blanks)

    root = FieldChoice("", "", snippet.checked.scope.root)
    for key, field in {None: root, **fact_choices(snippet), **fields}.items():
        if isinstance(field.type, FactType) and not field.term:
            for overloads in field.type.methods.values():
                yield from forms(key, field.text, overloads)
    writing = ActionForm(CALL, "Console.WriteLine(text)", "Console.WriteLine", (ValuePlace("text", types.STRING),))
    yield (("Console",), "WriteLine", 1), writing


def _of_facts(snippet: Snippet) -> Iterator[tuple[object, ActionForm]]:
    scope = snippet.checked.scope
    for key, fact in fact_choices(snippet).items():
        for verb in _ON_FACTS.values():
            yield key, ActionForm(verb, fact.label, fact.text)
    for type_ in scope.named_types if scope.has_working_memory else ():
        is_plain = isinstance(type_, FactType) and not (type_.constructors or type_.selector or type_.table)
        if is_plain and isinstance(type_, FactType) and len(type_.members) <= _MOST_MEMBERS:
            blanks = tuple(
                ValuePlace(name, without_null(each.type), each.shown, may_be_left=True)
                for name, each in type_.members.items()
            )
            yield type_.name, ActionForm(CREATE, type_.name, name_text(type_.name), blanks)


def read_actions(text: str, forms: Forms) -> list[ActionLine]:
    """The lines of a Then or an Else. `actions_text` gives their text back, but for blank lines at the end."""
    found, gap = [], ""
    for line in _lines(text):
        if line.strip():
            read = _read_line(line, forms) or ActionLine(written=line)
            found.append(replace(read, before=gap + read.before))
        gap = "" if line.strip() else f"{gap}{line}\n"
    return found


def actions_text(lines: Iterable[ActionLine]) -> str:
    """The lines as rule text. One that is still empty is left out."""
    texts = ((each, each.written or (_text(each.form, each.values) if each.form else "")) for each in lines)
    return "\n".join(
        f"{each.before}{text}{each.after if text else each.comment}" for each, text in texts if text or each.comment
    )


def _lines(text: str) -> Iterator[str]:
    """The text, cut at each line break that is outside all brackets."""
    depth = start = 0
    for token in scan(text):
        depth += (token.type in OPENING) - (token.type in CLOSING)
        if token.type == "NEWLINE" and depth <= 0:
            yield text[start : token.span[0]]
            start = token.span[1]
    yield text[start:]


def _read_line(line: str, forms: Forms) -> ActionLine | None:
    nodes, tokens = parse_actions(line).nodes, scan(line)
    while tokens and tokens[-1].type in ("COMMENT", "SEMICOLON"):
        tokens.pop()
    if len(nodes) != 1 or any(each.type in ("COMMENT", "NEWLINE") for each in tokens):
        return None
    start, end = tokens[0].span[0], tokens[-1].span[1]
    for verb, key, given in _readings(nodes[0]):
        if (form := forms.get(verb, {}).get(key)) is None:
            continue
        values = tuple(line[slice(*each.span or (0, 0))] for each in given)
        if verb == CREATE:
            named = {each.name: each.value for each in given if isinstance(each, syntax.Named)}
            if [*named] != [each.name for each in form.blanks if each.name in named] or len(named) < len(given):
                continue
            spans = (named[each.name].span if each.name in named else None for each in form.blanks)
            values = tuple(line[slice(*span or (0, 0))] for span in spans)
        # It is shown as choices only if they would write the same action.
        if parse_actions(_text(form, values)).nodes == nodes:
            return ActionLine(form, values, line[start:end], line[:start], line[end:])
    return None


def _readings(node: syntax.Node) -> Iterator[tuple[str, object, Sequence[syntax.Node]]]:
    """The verbs that an action might have, the most telling first, each with its subject's key and its values."""
    match node:
        case syntax.Assign(target, value):
            key = field_key(target)
            match value:
                case syntax.Binary("*", left, syntax.Binary("+" | "-" as sign, _, share)) if left == target:
                    yield _BY_SHARE[sign], key, [share]
                case syntax.Binary("+" | "-" as sign, left, amount) if left == target:
                    yield _BY_AMOUNT[sign], key, [amount]
            yield SET, key, [value]
        case syntax.Halt():
            yield STOP, None, ()
        case syntax.Update(target):
            yield UPDATE, field_key(target), ()
        case syntax.TermUse():
            yield TERM, node.key, node.arguments
        case syntax.Call(syntax.This(), "Assert", (syntax.New(type_, arguments),)):
            yield CREATE, type_.name, arguments
        case syntax.Call(target, name, arguments):
            if len(arguments) == 1:
                yield _METHODS.get(name, ""), field_key(target), arguments
                yield _ON_FACTS.get(name, ""), field_key(arguments[0]), ()
            yield CALL, (field_key(target), name, len(arguments)), arguments


def _text(form: ActionForm, values: Sequence[str]) -> str:
    verb, subject, listed = form.verb, form.text, ", ".join(values)
    if verb in _SIGNS:
        change = f"{_SIGNS[verb]} {as_operand(listed, '*/%')}"
        is_share = verb in _BY_SHARE.values() or _is_share(listed, form.blanks[0])
        return f"{subject} = {subject} * (1 {change})" if is_share else f"{subject} = {subject} {change}"
    if verb == CREATE:
        given = (f"{word_text(each.name)}: {value}" for each, value in zip(form.blanks, values, strict=True) if value)
        return f"Assert(new {subject}({', '.join(given)}))"
    if verb == TERM:
        return with_arguments(subject, values)
    texts = {SET: f"{subject} = {listed}", CALL: f"{subject}({listed})", STOP: "Halt"}
    texts |= {each: f"{subject}.{name}({listed})" for name, each in _METHODS.items()}
    return (texts | {each: f"{name}({subject})" for name, each in _ON_FACTS.items()})[verb]


def _is_share(amount: str, blank: ValuePlace) -> bool:
    """To increase a price by 10% is not to add 0.1 to it. A member that is itself a percentage gains points."""
    return amount.endswith("%") and not is_percentage(blank.shown) and plain_value(amount, blank.type) is not None
