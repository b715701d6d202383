"""What a place in rule text needs: a value of some type, or the next argument of a call or a term."""

from __future__ import annotations

from dataclasses import dataclass

from engine.language.assistance.meanings import made_fact, meanings, wording
from engine.language.assistance.snippets import ENDS_VALUE, Snippet
from engine.language.cells import CellTest, parse_test
from engine.language.overloads import signature
from engine.library.members.lookup import constructors
from engine.model.documents import Term, TermParameter, ValueSet
from engine.model.syntax import wording_key
from engine.model.types import BOOL, FactType, Function, Type

COMPARING = frozenset({"EQUALITY", "OR_EQUAL", "LESSTHAN", "MORETHAN"})
_CALCULATING = frozenset({"PLUS", "MINUS", "STAR", "SLASH", "MODULUS"})
_MOST_FORMS = 4
# Forms that the library's table does not hold, since the checker treats each in its own way.
AGGREGATE_FORMS = {
    "any": "any(x in List where condition)",
    "all": "all(x in List where condition)",
    "count": "count(x in List where condition)",
    "sum": "sum(value for x in List where condition)",
    "min": "min(value for x in List where condition)",
    "max": "max(value for x in List where condition)",
}
INFERENCE_TESTS = {
    "Before": "Before(time, other)",
    "After": "After(time, other)",
    "Range": "Range(value, low, high)",
    "Between": "Between(time, from, to)",
}
INFERENCE_ACTIONS = {
    "Assert": "Assert(fact)",
    "Retract": "Retract(fact)",
    "RetractByType": "RetractByType(Type)",
    "Clear": "Clear()",
    "Run": 'Run("Other ruleset", fact, …)',
}
UPDATE = {"Update": "Update(what has changed)"}


@dataclass(frozen=True, slots=True)
class Signature:
    """The ways to write the call around the cursor, and which argument it is in, from 0."""

    forms: tuple[str, ...]
    argument: int
    needs: str = ""  # what that argument may be


def signature_at(snippet: Snippet, position: int) -> Signature | None:
    at = sum(each.span[1] <= position for each in snippet.tokens)
    for opener in reversed(snippet.openers(at)):
        if found := term_parameter(snippet, opener):
            term, parameter = found
            values = value_set(snippet, parameter)
            needs = f"{parameter.name}: {values.test if values else parameter.type.name}"
            return Signature((f"[{term.name}]",), term.parameters.index(parameter), needs)
        if snippet.type_of(opener) != "LPAR":
            continue
        number = _argument_number(snippet, opener, at)
        forms = AGGREGATE_FORMS | UPDATE
        if snippet.checked.scope.has_working_memory:
            forms |= INFERENCE_TESTS | INFERENCE_ACTIONS
        if snippet.type_of(opener - 2) != "DOT" and (form := forms.get(snippet.piece(opener - 1, opener - 1))):
            return Signature((form,), number)
        if overloads := _overloads(snippet, opener, number):
            taken = (each.parameters[min(number, len(each.parameters) - 1)] for each in overloads if each.parameters)
            needs = " or ".join([*dict.fromkeys(str(each.type) for each in taken)][:_MOST_FORMS])
            return Signature(function_forms(overloads), number, needs)
    return None


def function_forms(overloads: tuple[Function, ...]) -> tuple[str, ...]:
    forms = [f"{signature(each)} → {each.returns}" for each in sorted(overloads, key=lambda each: len(each.parameters))]
    more = len(forms) - _MOST_FORMS
    return (*forms[:_MOST_FORMS], *([f"… and {more} more"] if more > 0 else []))


def wanted_types(snippet: Snippet, at: int) -> list[Type]:
    """For a value that starts at that token. Nothing is wanted where anything may stand."""
    before = snippet.type_of(at - 1)
    opener = (snippet.openers(at) or (None,))[-1]
    if before in COMPARING | _CALCULATING and snippet.type_of(at - 2) in ENDS_VALUE:
        left = snippet.typed(snippet.chain_start(at - 2), at - 2)
        return [left.type] if left else []
    if snippet.kind == "cell" and (opener is None or snippet.type_of(opener - 1) == "NOT"):
        return [snippet.wanted] if snippet.wanted else []
    if before in ("AND", "OR", "NOT", "WHERE") or (at == 0 and snippet.kind == "condition"):
        return [BOOL]
    if opener is None:
        return []
    if found := term_parameter(snippet, opener):
        return [type_] if (type_ := snippet.resolve(found[1].type)) else []
    if before == "COLON" and (made := made_fact(snippet, at)) and (member := made.members.get(snippet.name(at - 2))):
        return [member.type]
    if snippet.type_of(opener - 1) not in ENDS_VALUE:
        return wanted_types(snippet, opener) if opener == at - 1 else []
    number = _argument_number(snippet, opener, at)
    overloads = _overloads(snippet, opener, number)
    return [each.parameters[number].type for each in overloads if number < len(each.parameters)]


def term_parameter(snippet: Snippet, brace: int) -> tuple[Term, TermParameter] | None:
    """Goes by the wording before the brace, if that after it has not been typed yet."""
    opener = (snippet.openers(brace) or (brace,))[-1]
    if snippet.type_of(brace) != "LBRACE" or snippet.type_of(opener) != "TERM":
        return None
    number = sum(at < brace and snippet.type_of(at) == "LBRACE" for at in snippet.inside(opener))
    words, terms = wording(snippet, opener), snippet.checked.scope.terms.visible
    start = wording_key((*words[: number + 1], ""))
    term = terms.get(wording_key(words)) or next((terms[key] for key in terms if key.startswith(start)), None)
    return (term, term.parameters[number]) if term and number < len(term.parameters) else None


def value_set(snippet: Snippet, parameter: TermParameter) -> ValueSet | None:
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
    """Those that take so many arguments, if any does."""
    meaning = next(meanings(snippet, opener - 1), None) if snippet.type_of(opener - 1) == "NAME" else None
    if meaning is None:
        return ()
    found = meaning.overloads
    if meaning.type and snippet.type_of(opener - 2) == "NEW":
        found = meaning.type.constructors if isinstance(meaning.type, FactType) else constructors(meaning.type)
    return tuple(each for each in found if not argument or argument < len(each.parameters) or each.is_variadic) or found
