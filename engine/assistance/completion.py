"""Completion and signature help: what may be typed next, best first, and what the call around the cursor takes."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal, get_args
from weakref import WeakKeyDictionary

from engine.assistance.function_help import argument_span, example_words, function_at, usable_functions
from engine.assistance.snippets import ENDS_VALUE, Snippet
from engine.assistance.symbols import Offer, made_fact, meanings, names_type, offers, wording, wording_spans
from engine.language.built_ins import FUNCTIONS, XML_HELPER
from engine.language.checking.overloads import signature
from engine.language.checking.rulesets import Checked
from engine.language.syntax.cells import CellTest, parse_test
from engine.language.syntax.lexer import KEYWORDS, scan
from engine.language.syntax.literals import word_text, wording_text
from engine.language.syntax.printer import name_text, term_text
from engine.language.typed import Root, SemanticError, Static
from engine.library.conversions import converts_implicitly
from engine.library.members.lookup import constructors
from engine.model.documents import Term, TermParameter, ValueSet
from engine.model.errors import RuleError
from engine.model.syntax import Span, This, wording_key
from engine.model.types import BOOL, NULL, NUMBERS, VOID, EnumType, FactMember, FactType, Function, Type, without_null

COMPARING = frozenset({"EQUALITY", "OR_EQUAL", "LESSTHAN", "MORETHAN"})
_CALCULATING = frozenset({"PLUS", "MINUS", "STAR", "SLASH", "MODULUS"})
_MOST_FORMS = 4
# Forms that the library's table does not hold, since the checker treats each in its own way.
_AGGREGATE_FORMS = {
    "any": "any(x in List where condition)",
    "all": "all(x in List where condition)",
    "count": "count(x in List where condition)",
    "sum": "sum(value for x in List where condition)",
    "min": "min(value for x in List where condition)",
    "max": "max(value for x in List where condition)",
}
_INFERENCE_TESTS = {
    "Before": "Before(time, other)",
    "After": "After(time, other)",
    "Range": "Range(value, low, high)",
    "Between": "Between(time, from, to)",
}
_INFERENCE_ACTIONS = {
    "Assert": "Assert(fact)",
    "Retract": "Retract(fact)",
    "RetractByType": "RetractByType(Type)",
    "Clear": "Clear()",
    "Run": 'Run("Other ruleset", fact, …)',
}
_UPDATE_FORM = {"Update": "Update(what has changed)"}

Kind = Literal["value", "variable", "member", "term", "property", "keyword", "type", "function"]
_ORDER = get_args(Kind)  # in which choices are listed
_CLASSES = ("Math", "DateTime", "TimeSpan", "Convert", "Console", "string", "decimal", "int")
_DECLARABLE = ("decimal", "int", "integer", "long", "double", "float", "bool", "string", "datetime", "timespan")

# Each keystroke asks for the type of every term.
_TERM_TYPES: WeakKeyDictionary[Checked, dict[str, Type | None]] = WeakKeyDictionary()


@dataclass(frozen=True, slots=True)
class Completion:
    """One choice. `name` is what the user would start to type, and the cursor goes `back` from the end of `text`."""

    name: str
    text: str
    kind: Kind
    type: Type | None = None
    back: int = 0
    fits: bool = False  # it is of the type that the place needs
    purpose: str = ""


@dataclass(frozen=True, slots=True)
class Completions:
    """The choices for one place."""

    span: Span  # what a choice replaces
    typed: str
    choices: tuple[Completion, ...] = ()
    is_closed: bool = False  # the place takes little else, so the choices are worth showing unasked


def completions(snippet: Snippet, position: int) -> Completions:
    """The choices that match what has been typed of the word at `position`."""
    found = candidates(snippet, position)
    ranked = ((_match(each, found.typed), each) for each in found.choices)
    best = sorted((each for each in ranked if each[0] is not None), key=lambda each: each[0] or 0)
    return replace(found, choices=tuple(choice for _, choice in best))


def candidates(snippet: Snippet, position: int) -> Completions:
    """All that could take the place of the word at `position`."""
    tokens, text = snippet.tokens, snippet.text
    if any(each.type == "COMMENT" and each.span[1] == position for each in scan(text[:position])[-1:]):
        return Completions((position, position), "")
    at = sum(each.span[0] < position for each in tokens)  # the token that starts at the cursor, or after it
    last = tokens[at - 1] if at and tokens[at - 1].span[1] >= position else None
    if last and last.type in ("TERM", "WORDING"):
        return _wordings(snippet, at - 1 if last.type == "TERM" else snippet.openers(at - 1)[-1], position)
    span = position, position
    if last and (last.type in ("NAME", "NUMBER", "STRING", "UNCLOSED") or last.text.isalpha()):
        at, span = at - 1, (last.span[0], position if last.type == "UNCLOSED" else last.span[1])
    typed = text[span[0] : position]
    wanted = _wanted_types(snippet, at)
    choices = [replace(each, fits=_fits(each, wanted)) for each in _choices(snippet, at, span[0], wanted)]
    if typed[:1] in ('"', "'") or typed[:1].isdigit():
        choices = [each for each in choices if each.text.startswith(typed)]
    if text[span[1] :].startswith("("):
        choices = [replace(each, text=each.text.removesuffix("()"), back=0) for each in choices]
    choices.sort(key=lambda each: (not each.fits, _ORDER.index(each.kind)))
    is_closed = snippet.type_of(at - 1) == "DOT" or bool(choices and choices[0].kind == "value" and choices[0].fits)
    return Completions(span, typed.strip("`"), tuple(choices), is_closed)


def insertion(snippet: Snippet, position: int, text: str) -> tuple[Span, str]:
    """Where a dropped member or term goes, and its text with whatever joins it to its neighbours."""
    if snippet.text.strip() == "true":  # as a new rule has it
        return (0, len(snippet.text)), text
    at = sum(each.span[0] < position for each in snippet.tokens)
    end = snippet.tokens[at - 1].span[1] if at else 0
    position = max(position, end)
    before = " " if end == position > 0 and snippet.text[position - 1] not in "([{." else ""
    if snippet.type_of(at - 1) in ENDS_VALUE and not snippet.openers(at) and not snippet.starts_action(at, position):
        before = {"actions": "\n", "condition": f"{before}and "}.get(snippet.kind, before)
    after = " " if snippet.text[position : position + 1].strip(")]},.\n ") else ""
    return (position, position), before + text + after


def _match(choice: Completion, typed: str) -> int | None:
    """Ranks a match, lowest first: the very word, its start, the start of a later word in it, any part of it."""
    name, wanted = choice.name.casefold(), typed.casefold()
    if typed and typed in (choice.name, choice.text):
        return 0
    if name.startswith(wanted) or choice.text.casefold().startswith(wanted):
        return 1
    if any(name.startswith(wanted, each.start()) for each in re.finditer(r"\b\w|[A-Z]", choice.name)):
        return 2
    return 3 if len(wanted) > 2 and wanted in name else None


def _fits(choice: Completion, wanted: list[Type]) -> bool:
    if choice.type is None or choice.type is NULL:
        return choice.fits
    own = without_null(choice.type)
    return any(
        own == each or {own, each} <= NUMBERS or (isinstance(own, FactType) and converts_implicitly(own, each))
        for each in map(without_null, wanted)
    )


def _wordings(snippet: Snippet, opener: int, position: int) -> Completions:
    start, closer = snippet.tokens[opener].span[0], snippet.partner(opener)
    if len(wording_spans(snippet, opener)) > 1 and position > wording_spans(snippet, opener)[0][1]:
        return Completions((position, position), "")
    end = position if closer is None else snippet.tokens[closer].span[1]
    wanted = _wanted_types(snippet, opener)
    terms = _terms(snippet, snippet.starts_action(opener, start))
    choices = sorted((replace(each, fits=_fits(each, wanted)) for each in terms), key=lambda each: not each.fits)
    return Completions((start, end), snippet.text[start + 1 : position], tuple(choices), is_closed=True)


def _choices(snippet: Snippet, at: int, start: int, wanted: list[Type]) -> Iterator[Completion]:
    scope, before = snippet.checked.scope, snippet.type_of(at - 1)
    is_action = snippet.starts_action(at, start)
    if snippet.kind == "keyword":
        yield from (Completion(each, each, "keyword") for each in snippet.keywords)
    elif before == "DOT":
        yield from _after_dot(snippet, at - 1)
    elif names_type(snippet, at):
        if snippet.kind != "type" or before != "NAME" or snippet.name(at - 1) == "of":
            names = [*(each.name for each in scope.named_types), *(() if before == "COLON" else _DECLARABLE)]
            yield from (Completion(each, name_text(each), "type") for each in dict.fromkeys(names))
    elif snippet.kind == "slots":
        return
    elif before in ENDS_VALUE and not is_action:
        in_aggregate = any(snippet.piece(each - 1, each - 1) in _AGGREGATE_FORMS for each in snippet.openers(at))
        words = ("and", "or", "between", "in", "not in", *(("for", "where") if in_aggregate else ()))
        yield from (Completion(each, each, "keyword") for each in words)
    elif before in ("LPAR", "COMMA") and (made := made_fact(snippet, at)) and not made.constructors:
        for name, member in made.members.items():
            yield Completion(name, f"{word_text(name)}: ", "member", member.type)
    else:
        yield from _values(snippet, at, wanted)
        yield from _names(snippet, at)
        yield from _terms(snippet, is_action)
        yield from _words(snippet, is_action)
        for each in () if is_action else usable_functions(snippet):
            yield Completion(
                each.name, f"{each.name}()", "function", each.returns, int(bool(each.parameters)), purpose=each.summary
            )


def _after_dot(snippet: Snippet, dot: int) -> Iterator[Completion]:
    if snippet.piece(dot - 1, dot - 1) == XML_HELPER:
        yield from _offered({name.partition(".")[2]: each for name, each in FUNCTIONS.items() if "." in name})
    # A member may be named like its type, and then either may be meant.
    type_ = snippet.named_type(snippet.chain_start(dot - 1), dot - 1) if dot else None
    owner = snippet.owner(dot)
    found = offers(owner) if owner else {}
    if type_ is not None and not isinstance(type_, FactType):
        found = offers(Static(type_, This())) | (found if isinstance(type_, EnumType) else {})
    yield from _offered(found)


def _offered(found: Mapping[str, Offer]) -> Iterator[Completion]:
    for name, offer in found.items():
        if isinstance(offer, tuple):
            takes_arguments = any(each.parameters for each in offer)
            returns = next((each.returns for each in offer if each.returns is not VOID), None)
            yield Completion(name, f"{word_text(name)}()", "function", returns, int(takes_arguments))
        elif isinstance(offer, EnumType):
            yield Completion(name, word_text(name), "value", offer)
        else:
            kind: Kind = "member" if isinstance(offer, FactMember) else "property"
            yield Completion(name, word_text(name), kind, offer.type)


def _values(snippet: Snippet, at: int, wanted: list[Type]) -> Iterator[Completion]:
    found = _term_parameter(snippet, at - 1) if snippet.type_of(at - 1) == "LBRACE" else None
    if listed := listed_values(value_set(snippet, found[1]) if found else None):
        yield from (Completion(each.strip('"'), each, "value", fits=True) for each in listed)
        return
    for enum in dict.fromkeys(map(without_null, wanted)):
        if isinstance(enum, EnumType):
            for name in enum.numbers:
                yield Completion(name, f"{name_text(enum.name)}.{word_text(name)}", "value", enum)


def _names(snippet: Snippet, at: int) -> Iterator[Completion]:
    scope, variables = snippet.checked.scope, snippet.checker(at).variables
    yield from (Completion(name, name_text(name), "variable", each.type) for name, each in variables.items())
    own = {name: each for name, each in offers(Root(scope.root, This())).items() if name in scope.root.members}
    for each in _offered(own | scope.root.methods | dict(scope.schema.extensions if scope.has_working_memory else {})):
        is_hidden = each.name in variables or each.name.lower() in KEYWORDS
        yield replace(each, text=f"this.{each.text}") if is_hidden else each
    if scope.has_working_memory:
        facts = {name: each.type for name, each in variables.items()}
        named = set(facts.values())
        facts |= {each.name: each for each in scope.named_types if each not in named}
        for owner, fact in facts.items():
            for name, member in fact.members.items() if isinstance(fact, FactType) else ():
                yield Completion(name, f"{name_text(owner)}.{word_text(name)}", "member", member.type)
    for type_ in scope.named_types:
        if isinstance(type_, EnumType) or scope.has_working_memory or type_.statics:
            is_fact = scope.has_working_memory and isinstance(type_, FactType)
            yield Completion(type_.name, name_text(type_.name), "variable" if is_fact else "type")


def _terms(snippet: Snippet, is_action: bool) -> Iterator[Completion]:
    for term in snippet.checked.scope.terms.visible.values():
        if term.is_action == is_action:
            text = term_text(term)
            back = len(text) - len(wording_text(term.words[0])) - 2 if term.parameters else 0
            yield Completion(term.name, text, "term", None if is_action else term_type(snippet, term), back)


def term_type(snippet: Snippet, term: Term) -> Type | None:
    """The type of a term's value, or None if it has a fault."""
    known = _TERM_TYPES.setdefault(snippet.checked, {})
    if term.key not in known:
        known[term.key] = None
        with suppress(SemanticError, RuleError):
            checker = Snippet(snippet.checked, "", "value", term.parameters).checker()
            known[term.key] = checker.check(term.body.nodes[0]).type if term.body.nodes else None
    return known[term.key]


def _words(snippet: Snippet, is_action: bool) -> Iterator[Completion]:
    is_inference = snippet.checked.scope.has_working_memory
    calls = [*_UPDATE_FORM] if is_action else [*_AGGREGATE_FORMS]
    if is_inference:
        calls += _INFERENCE_ACTIONS if is_action else _INFERENCE_TESTS
        yield from [Completion(XML_HELPER, XML_HELPER, "type")] if is_action else []
        yield from _offered({name: each for name, each in FUNCTIONS.items() if "." not in name and not is_action})
    for name in calls:
        yield Completion(name, f"{name}()", "function", BOOL if name in ("any", "all") else None, name != "Clear")
    words = {"Halt": None} if is_action else {"true": BOOL, "false": BOOL, "null": NULL, "not": None, "new": None}
    yield from (Completion(name, name, "keyword", type_) for name, type_ in words.items())
    yield from (Completion(name, name, "type") for name in _CLASSES)


@dataclass(frozen=True, slots=True)
class Signature:
    """The ways to write the call around the cursor, and which argument it is in, from 0."""

    forms: tuple[str, ...]
    argument: int
    needs: str = ""  # what that argument may be
    marked: Span | None = None  # where the first form names that argument


def signature_at(snippet: Snippet, position: int) -> Signature | None:
    """Help for the innermost call or term around the position."""
    at = sum(each.span[1] <= position for each in snippet.tokens)
    for opener in reversed(snippet.openers(at)):
        if found := _term_parameter(snippet, opener):
            term, parameter = found
            values = value_set(snippet, parameter)
            needs = f"{parameter.name}: {values.test if values else parameter.type.name}"
            return Signature((f"[{term.name}]",), term.parameters.index(parameter), needs)
        if snippet.type_of(opener) != "LPAR":
            continue
        number = _argument_number(snippet, opener, at)
        is_aggregate = snippet.piece(opener - 1, opener - 1) in _AGGREGATE_FORMS and not number
        if not is_aggregate and (function := function_at(snippet, opener - 1)):
            lines = function.signature, function.summary, example_words(function)
            return Signature(lines, number, marked=argument_span(function, number))
        forms = _AGGREGATE_FORMS | _UPDATE_FORM
        if snippet.checked.scope.has_working_memory:
            forms |= _INFERENCE_TESTS | _INFERENCE_ACTIONS
        if snippet.type_of(opener - 2) != "DOT" and (form := forms.get(snippet.piece(opener - 1, opener - 1))):
            return Signature((form,), number)
        if overloads := _overloads(snippet, opener, number):
            taken = (each.parameters[min(number, len(each.parameters) - 1)] for each in overloads if each.parameters)
            needs = " or ".join([*dict.fromkeys(str(each.type) for each in taken)][:_MOST_FORMS])
            return Signature(function_forms(overloads), number, needs)
    return None


def function_forms(overloads: tuple[Function, ...]) -> tuple[str, ...]:
    """The first few overloads, as help shows them."""
    forms = [f"{signature(each)} → {each.returns}" for each in sorted(overloads, key=lambda each: len(each.parameters))]
    more = len(forms) - _MOST_FORMS
    return (*forms[:_MOST_FORMS], *([f"… and {more} more"] if more > 0 else []))


def _wanted_types(snippet: Snippet, at: int) -> list[Type]:
    """The types that suit a value that starts at that token. There are none where anything may stand."""
    before = snippet.type_of(at - 1)
    opener = (snippet.openers(at) or (None,))[-1]
    if before in COMPARING | _CALCULATING and snippet.type_of(at - 2) in ENDS_VALUE:
        left = snippet.typed(snippet.chain_start(at - 2), at - 2)
        return [left.type] if left else []
    if before in ("LPAR", "COMMA"):
        among = -1 if opener is None else opener - 1
        if snippet.type_of(among) == "AMONG":
            last = among - 1 - (snippet.type_of(among - 1) == "NEGATING")
            return [left.type] if (left := snippet.typed(snippet.chain_start(last), last)) else []
    if snippet.kind == "cell" and (opener is None or snippet.type_of(opener - 1) == "NOT"):
        return [snippet.wanted] if snippet.wanted else []
    if before in ("AND", "OR", "NOT", "WHERE") or (at == 0 and snippet.kind == "condition"):
        return [BOOL]
    if opener is None:
        return []
    if found := _term_parameter(snippet, opener):
        return [type_] if (type_ := snippet.resolve(found[1].type)) else []
    if before == "COLON" and (made := made_fact(snippet, at)) and (member := made.members.get(snippet.name(at - 2))):
        return [member.type]
    if snippet.type_of(opener - 1) not in ENDS_VALUE:
        return _wanted_types(snippet, opener) if opener == at - 1 else []
    number = _argument_number(snippet, opener, at)
    overloads = _overloads(snippet, opener, number)
    return [each.parameters[number].type for each in overloads if number < len(each.parameters)]


def _term_parameter(snippet: Snippet, brace: int) -> tuple[Term, TermParameter] | None:
    """The parameter that a brace opens. The wording before it decides, if the rest has not been typed yet."""
    opener = (snippet.openers(brace) or (brace,))[-1]
    if snippet.type_of(brace) != "LBRACE" or snippet.type_of(opener) != "TERM":
        return None
    number = sum(at < brace and snippet.type_of(at) == "LBRACE" for at in snippet.inside(opener))
    words, terms = wording(snippet, opener), snippet.checked.scope.terms.visible
    start = wording_key((*words[: number + 1], ""))
    term = terms.get(wording_key(words)) or next((terms[key] for key in terms if key.startswith(start)), None)
    return (term, term.parameters[number]) if term and number < len(term.parameters) else None


def value_set(snippet: Snippet, parameter: TermParameter) -> ValueSet | None:
    """The range or the set that limits a parameter."""
    return snippet.checked.scope.terms.value_sets.get(parameter.type.name)


def listed_values(values: ValueSet | None) -> list[str]:
    """The text of each value that a set names. A range names none."""
    test = parse_test(values.test) if values else None
    if values is None or not isinstance(test, CellTest) or test.is_negated:
        return []
    named = (each[0].operand for each in test.alternatives if len(each) == 1 and each[0].symbol == "==")
    return [values.test[slice(*each.span)] for each in named if each.span]


def _argument_number(snippet: Snippet, opener: int, at: int) -> int:
    return sum(each < at and snippet.type_of(each) == "COMMA" for each in snippet.inside(opener))


def _overloads(snippet: Snippet, opener: int, argument: int) -> tuple[Function, ...]:
    """The overloads of the call at that bracket that take so many arguments, or else all of them."""
    meaning = next(meanings(snippet, opener - 1), None) if snippet.type_of(opener - 1) == "NAME" else None
    if meaning is None:
        return ()
    found = meaning.overloads
    if meaning.type and snippet.type_of(opener - 2) == "NEW":
        found = meaning.type.constructors if isinstance(meaning.type, FactType) else constructors(meaning.type)
    return tuple(each for each in found if not argument or argument < len(each.parameters) or each.is_variadic) or found
