"""Finds and replaces text, and finds a symbol's definition and uses, in every piece of text that a ruleset has."""

from __future__ import annotations

import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import Any, Literal, TypeAlias

from engine.assistance.snippets import Snippet, Variables
from engine.assistance.symbols import Symbol, fact_labels, meanings, member_symbol
from engine.background import paced
from engine.language.checking.rulesets import Checked
from engine.language.queries import call_name, calls_host, find_all, unconverted
from engine.language.syntax.calls import answered_calls, argument_number, expected_calls, part_spans
from engine.language.syntax.lexer import QUOTED_TEXT
from engine.language.syntax.literals import quoted_text
from engine.language.syntax.parser import parse_actions, parse_condition, parse_type
from engine.language.syntax.printer import Printer, ShownPrinter, type_text
from engine.language.type_traversal import leaf_types
from engine.language.typed import Field, Invoke
from engine.library.clr_types import item_type
from engine.model import folders
from engine.model.documents import (
    CLAUSE_FIELDS,
    ROOT,
    Clause,
    FactDeclaration,
    NamedCondition,
    Rule,
    RuleSet,
    Scenario,
    Term,
    UnparsedSlot,
)
from engine.model.errors import Part, RuleError
from engine.model.syntax import Span, TypeName
from engine.model.tables import HEADING
from engine.model.types import EnumType, FactType, ListType, MapType, Type, without_null

Path: TypeAlias = tuple[str | int, ...]  # fields and indexes that lead from the ruleset to the text
Kind: TypeAlias = Literal["condition", "actions", "cell", "type", "name", "wording", "json", "prose", "folder"]

_CLAUSES = {name: part for part, name in CLAUSE_FIELDS.items()}
_PARAMETER = re.compile(r"\{[^{}]*\}")

_FIRED = re.compile(rf"(\s*(?:not\s+)?fired\s*)({QUOTED_TEXT})")
_ANSWERED_TYPE = re.compile(r"new (.+)|(.+?)(?:\.[^.]+|\[ \])")  # in the name of what a stand-in answers for
_LAST_NUMBER = re.compile(r"(?<=[=<>] )-?[0-9.]+\Z")
_JSON_TOKEN = re.compile(rf"({QUOTED_TEXT})(\s*:)?|[][{{}}]")


@dataclass(frozen=True, slots=True)
class Passage:
    """One piece of a ruleset's text, such as a name, a clause or a cell, with the path that leads to it."""

    path: Path
    kind: Kind = field(compare=False)
    text: str = field(compare=False)
    variables: Variables = field(default=(), compare=False)

    @property
    def part(self) -> Part | None:
        return _CLAUSES.get(str(self.path[-1]))

    @property
    def shape(self) -> tuple[object, ...]:
        """What decides the meaning of its names. Thousands of expectations differ only in their last number."""
        return _LAST_NUMBER.sub("0", self.text), self.kind, self.variables

    @property
    def cell(self) -> tuple[int, int] | None:
        match self.path[2:]:
            case ("table", "rows", int(row), int(column)):
                return row, column
            case ("table", "columns", int(column), _):
                return HEADING, column
        return None


@dataclass(frozen=True, slots=True)
class TextOccurrence:
    """Something found in a passage. Only a term has several spans."""

    passage: Passage
    spans: tuple[Span, ...]
    is_definition: bool = False


def passages(ruleset: RuleSet, wanted: Callable[[str], object]) -> Iterator[Passage]:
    """The passages whose text is `wanted`, declarations first."""
    return (each for each in _passages(ruleset, wanted) if each.text and wanted(each.text))


def _passages(ruleset: RuleSet, wanted: Callable[[str], object]) -> Iterator[Passage]:
    printer = ShownPrinter(ruleset)
    yield Passage(("name",), "name", ruleset.name)
    for at, enum in enumerate(ruleset.enums):
        yield Passage(("enums", at, "name"), "name", enum.name)
        for number, (name, _) in enumerate(enum.values):
            yield Passage(("enums", at, "values", number, 0), "name", name)
    for at, fact in enumerate(ruleset.facts):
        yield from _of_fact(("facts", at), fact)
    yield Passage(("this",), "name", ruleset.this)
    yield Passage(("dated_by",), "condition", ruleset.dated_by)
    for at, values in enumerate(ruleset.value_sets):
        yield Passage(("value_sets", at, "name"), "name", values.name)
        yield Passage(("value_sets", at, "type"), "type", type_text(values.type))
        yield Passage(("value_sets", at, "test"), "cell", values.test)
    for at, term in enumerate(ruleset.terms):
        yield from of_term(("terms", at), term, printer)
    for at, condition in enumerate(ruleset.conditions):
        yield from _of_rule(("conditions", at), condition, printer, wanted)
    for folder in _folders(ruleset):
        yield Passage(("folders", folder), "folder", folders.name_of(folder))
    for at, rule in enumerate(paced(ruleset.rules)):
        yield from _of_rule(("rules", at), rule, printer, wanted)
    for at, scenario in enumerate(paced(ruleset.scenarios)):
        if wanted(scenario.name):
            yield Passage(("scenarios", at, "name"), "name", scenario.name)
        if wanted(scenario.given):
            yield Passage(("scenarios", at, "given"), "json", scenario.given)
        for number, text in enumerate(scenario.expectations):
            if wanted(text):
                yield Passage(
                    ("scenarios", at, "expectations", number), "name" if expected_calls(text) else "condition", text
                )
        for number, (method, answer) in enumerate(scenario.answers):
            yield Passage(("scenarios", at, "answers", number, 0), "name", method)
            yield Passage(("scenarios", at, "answers", number, 1), "json", answer)


def _folders(ruleset: RuleSet) -> list[str]:
    """The path of each folder, also of those that hold only folders."""
    held = dict.fromkeys(rule.folder for rule in ruleset.rules)
    return [*dict.fromkeys(path for each in held for path in folders.lineage(each))]


def _of_fact(path: Path, fact: FactDeclaration) -> Iterator[Passage]:
    yield Passage((*path, "name"), "name", fact.name)
    yield Passage((*path, "base"), "name", fact.base)
    for at, member in enumerate(fact.members):
        for step, name in enumerate(member.path):
            yield Passage((*path, "members", at, "path", step), "name", name)
        yield Passage((*path, "members", at, "type"), "type", type_text(member.type) if member.type else "")
        yield Passage((*path, "members", at, "default"), "json", member.default or "")


def of_term(path: Path, term: Term, printer: Printer) -> Iterator[Passage]:
    """The passages of one term."""
    yield Passage((*path, "words"), "wording", term.name)
    for at, parameter in enumerate(term.parameters):
        yield Passage((*path, "parameters", at, "type"), "type", type_text(parameter.type))
    kind: Kind = "actions" if term.is_action else "condition"
    yield Passage((*path, "body"), kind, printer.text(term.body), term.parameters)
    yield Passage((*path, "description"), "prose", term.description)


def _of_rule(
    path: Path, item: Rule | NamedCondition, printer: Printer, wanted: Callable[[str], object]
) -> Iterator[Passage]:
    is_formula = isinstance(item, Rule) and item.is_formula  # its name and its condition follow from its text
    if not is_formula:
        yield Passage((*path, "name"), "name", item.name)
    slots = tuple(each for each in getattr(item, "slots", ()) if not isinstance(each, UnparsedSlot))
    for at, slot in enumerate(slots):
        yield Passage((*path, "slots", at, "type"), "type", type_text(slot.type))
    for name, part in _CLAUSES.items():
        if (clause := item.clauses.get(part)) is not None and (part == "then" or not is_formula):
            yield Passage((*path, name), "condition" if part == "if" else "actions", printer.text(clause), slots)
    if isinstance(item, Rule):
        yield Passage((*path, "description"), "prose", item.description)
        yield Passage((*path, "effective"), "cell", item.effective, slots)
        for at, column in enumerate(item.table.columns if item.table else ()):
            yield Passage((*path, "table", "columns", at, "text"), "cell", column.text, slots)
            if column.ranks:
                yield Passage((*path, "table", "columns", at, "ranks"), "cell", column.ranks, slots)
        if item.table and item.table.across:
            yield Passage((*path, "table", "across"), "cell", item.table.across, slots)
        for row, cells in enumerate(paced(item.table.rows if item.table else ())):
            for at, text in enumerate(cells):
                if wanted(text):  # a large table has too many cells to make a passage of each
                    yield Passage((*path, "table", "rows", row, at), "cell", text, slots)


def _term_name_spans(text: str) -> tuple[Span, ...]:
    """The spans of the words in a term's name, around its parameters."""
    edges = [0, *(edge for each in _PARAMETER.finditer(text) for edge in each.span()), len(text)]
    return tuple(zip(edges[::2], edges[1::2], strict=True))


def term_words(name: str) -> tuple[str, ...]:
    """The words in a term's name, around its parameters."""
    return tuple(_PARAMETER.split(name))


def edited(ruleset: RuleSet, edits: Iterable[tuple[Passage, Span, str]]) -> RuleSet:
    """The ruleset with spans of its passages replaced. Raises RuleError if a name, a type or JSON would be spoilt."""
    by_passage: dict[Passage, list[tuple[Span, str]]] = defaultdict(list)
    for passage, span, new in edits:
        by_passage[passage].append((span, new))
    texts, folder_names = {}, {}
    for passage, changes in paced(by_passage.items()):
        text = spliced_text(passage.text, changes)
        if passage.kind == "folder":
            folder_names[str(passage.path[1])] = text
        elif text != passage.text:
            texts[passage.path] = passage, text
    result: RuleSet = _rebuilt(ruleset, texts) if texts else ruleset
    pairs = (each for each in zip(ruleset.rules, result.rules, strict=True) if each[0].is_formula)
    if renamed := {quoted_text(old.name): quoted_text(new.name) for old, new in pairs if old.name != new.name}:
        result = with_expected_rules(result, renamed)
    return _with_folder_names(result, folder_names) if folder_names else result


def spliced_text(text: str, changes: Iterable[tuple[Span, str]]) -> str:
    """The text with something new in each of these spans, which do not overlap."""
    pieces: list[str] = []
    done = 0
    for (start, end), new in sorted(changes):
        pieces += text[done:start], new
        done = end
    return "".join(pieces) + text[done:]


def _with_folder_names(ruleset: RuleSet, names: Mapping[str, str]) -> RuleSet:
    """The ruleset with a new name for the folder at each of these paths."""
    if any(not each.strip() or folders.SEPARATOR in each for each in names.values()):
        raise RuleError("A folder's name cannot become empty, or hold a slash.")
    paths: dict[str, str] = {}
    for old in _folders(ruleset):
        name = folders.tidy(names.get(old, folders.name_of(old)))
        new = folders.joined(paths.get(folders.parent_of(old), ""), name)
        if new in paths.values():
            raise RuleError(f"Two folders would be named “{new}”.")
        paths[old] = new
    moved = ((each, paths.get(each.folder, "")) for each in ruleset.rules)
    return replace(
        ruleset, rules=tuple(each if new == each.folder else replace(each, folder=new) for each, new in moved)
    )


def _rebuilt(old: Any, texts: Mapping[Path, tuple[Passage, str]]) -> Any:
    if () in texts:
        return _read(old, *texts[()])
    branches: dict[Any, dict[Path, tuple[Passage, str]]] = defaultdict(dict)
    for path, change in texts.items():
        branches[path[0]][path[1:]] = change
    if isinstance(old, tuple):
        return tuple(_rebuilt(each, branches[at]) if at in branches else each for at, each in enumerate(paced(old)))
    return replace(old, **{name: _rebuilt(getattr(old, name), branch) for name, branch in branches.items()})


def _read(old: Any, passage: Passage, text: str) -> Any:
    if isinstance(old, Clause):
        return parse_condition(text) if passage.kind == "condition" else parse_actions(text)
    if passage.kind == "type":
        return parse_type(text)
    if passage.kind == "name" and not text.strip():
        raise RuleError(f"The name “{passage.text}” cannot become empty.")
    if passage.kind == "json" and not is_json(text) and is_json(passage.text):
        raise RuleError("A member's default, or a scenario's facts or answers, would no longer be JSON.")
    if passage.kind == "wording":
        if _PARAMETER.findall(text) != _PARAMETER.findall(passage.text):
            raise RuleError(f"The parameters of [{passage.text}] must stay as they are, and in their order.")
        return term_words(text)
    return text.strip() if passage.kind == "cell" else text


def is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def with_expected_rule(ruleset: RuleSet, old: str, new: str) -> RuleSet:
    """The ruleset with its scenarios following a rule's new name. This needs no check, and so no wait."""
    return with_expected_rules(ruleset, {quoted_text(old): quoted_text(new)})


def with_expected_rules(ruleset: RuleSet, quoted: Mapping[str, str]) -> RuleSet:
    """The same for many names, each in its quotes."""

    def follow(text: str) -> str:
        match = _FIRED.match(text)
        return match[1] + quoted[match[2]] + text[match.end() :] if match and match[2] in quoted else text

    changed = ((each, tuple(map(follow, each.expectations))) for each in ruleset.scenarios)
    scenarios = (each if texts == each.expectations else replace(each, expectations=texts) for each, texts in changed)
    return replace(ruleset, scenarios=tuple(scenarios))


def find_text(
    within: RuleSet | Passage, text: str, *, match_case: bool = False, whole_word: bool = False, most: int | None = None
) -> list[TextOccurrence]:
    """Where the text stands. A ruleset's own name is passed over: others call it by that, so it is for renaming."""
    if not text:
        return []
    edges = r"(?<!\w){}(?!\w)" if whole_word else "{}"
    pattern = re.compile(edges.format(re.escape(text)), 0 if match_case else re.IGNORECASE)
    found = (
        TextOccurrence(passage, (match.span(),))
        for passage in (passages(within, pattern.search) if isinstance(within, RuleSet) else [within])
        if passage.path != ("name",)
        for match in pattern.finditer(passage.text)
    )
    return [*islice(found, most)]


def replaced(ruleset: RuleSet, found: Iterable[TextOccurrence], new: str) -> RuleSet:
    """The ruleset with new text for what was found. Scenarios follow a rule whose name changes.

    Raises RuleError if a name, a type or JSON would be spoilt.
    """
    result = edited(ruleset, ((each.passage, each.spans[0], new) for each in found))
    for enum in result.enums:
        if len(dict(enum.values)) < len(enum.values):
            raise RuleError(f"Two values of {enum.name} would have the same name.")
    _changed_names("scenarios", ruleset.scenarios, result.scenarios)
    rules = _changed_names("rules", ruleset.rules, result.rules)
    quoted = {quoted_text(old): quoted_text(name) for old, name in rules.items()}
    # An expectation in which the name was replaced too is done, and must not be renamed a second time.
    followed = with_expected_rules(ruleset, quoted).scenarios if quoted else ruleset.scenarios
    return replace(result, scenarios=tuple(map(_merged, ruleset.scenarios, followed, result.scenarios)))


def _changed_names(kind: str, old: Sequence[Rule | Scenario], new: Sequence[Rule | Scenario]) -> dict[str, str]:
    """The new name of each item that has one. Raises RuleError if another has it too."""
    counts = Counter(each.name for each in new)
    names = {first.name: second.name for first, second in zip(old, new, strict=True) if first.name != second.name}
    if clash := next((each for each in names.values() if counts[each] > 1), None):
        raise RuleError(f"Two {kind} would be named “{clash}”.")
    return names


def _merged(old: Scenario, followed: Scenario, changed: Scenario) -> Scenario:
    if followed is old:
        return changed
    texts = zip(old.expectations, followed.expectations, changed.expectations, strict=True)
    return replace(changed, expectations=tuple(second if third == first else third for first, second, third in texts))


def occurrences(checked: Checked, symbol: Symbol, among: Iterable[Passage] | None = None) -> list[TextOccurrence]:
    """Where a symbol is defined and used. The definition comes first, if the ruleset holds it."""
    finder = _Finder(checked, symbol)
    chosen = passages(checked.ruleset, may_hold(symbol)) if among is None else among
    found = [each for passage in chosen for each in finder.within(passage)]
    return sorted(found, key=lambda each: not each.is_definition)


def definition(checked: Checked, symbol: Symbol) -> TextOccurrence | None:
    """Where a symbol is defined, if that is in the ruleset."""
    ruleset = checked.ruleset if symbol.kind == "rule" else replace(checked.ruleset, rules=())
    named = (
        each for each in passages(replace(ruleset, scenarios=()), may_hold(symbol)) if each.kind in ("name", "wording")
    )
    return next((each for each in occurrences(checked, symbol, named) if each.is_definition), None)


def symbols_along(checked: Checked, names: Iterable[str]) -> list[Symbol | None]:
    """What each name stands for on a way down through the facts as JSON, past any lists."""
    finder, found = _Finder(checked, Symbol("member", "")), []
    owner: Type | None = checked.scope.root
    for name in names:
        symbol, owner = finder.key(owner, name)
        found.append(symbol)
        while isinstance(owner := owner and without_null(owner), ListType):
            owner = owner.item
    return found


def may_hold(symbol: Symbol) -> Callable[[str], bool]:
    """A quick test that lets most text be passed over. Escapes can spell a name in other ways."""
    word = max(re.findall(r"\w+", re.sub(r"\{.*?\}", " ", symbol.name)), key=len, default="").casefold()
    return lambda text: word in text.casefold() or "\\" in text


class _Finder:
    """Finds one symbol in passages."""

    def __init__(self, checked: Checked, symbol: Symbol) -> None:
        self._checked, self._scope, self._ruleset, self._symbol = checked, checked.scope, checked.ruleset, symbol
        self._known: dict[object, list[tuple[Span, ...]]] = {}
        self._columns: dict[object, Type | None] = {}
        self._keys: dict[tuple[Type | None, str], tuple[Symbol | None, Type | None]] = {}

    def within(self, passage: Passage) -> Iterator[TextOccurrence]:
        whole = (0, len(passage.text))
        if passage.kind == "name" and passage.path[2:3] in (("answers",), ("expectations",)):
            yield from (TextOccurrence(passage, (at,)) for at, each in self._in_call(passage) if each == self._symbol)
        elif passage.kind == "name" and self._named(passage) == self._symbol:
            yield TextOccurrence(passage, (whole,), is_definition=passage.path[-1] not in ("this", "base"))
        elif passage.kind == "wording" and Symbol("term", passage.text) == self._symbol:
            yield TextOccurrence(passage, _term_name_spans(passage.text), is_definition=True)
        elif passage.kind == "json":
            for span, found in self._in_json(passage):
                if found == self._symbol:
                    yield TextOccurrence(passage, (span,))
        elif passage.kind in ("condition", "actions", "cell", "type"):
            wanted = self._wanted(passage)
            if (key := (passage.shape, wanted)) not in self._known:
                snippet = Snippet(self._checked, passage.text, passage.kind, passage.variables, wanted)
                self._known[key] = [*self._in_code(snippet)]
            yield from (TextOccurrence(passage, spans) for spans in self._known[key])

    def _in_code(self, snippet: Snippet) -> Iterator[tuple[Span, ...]]:
        signs = "TERM" if self._symbol.kind == "term" else "STRING"
        for at, token in enumerate(snippet.tokens):
            if snippet.name(at) == self._symbol.name if token.type == "NAME" else token.type == signs:
                yield from (each.spans for each in meanings(snippet, at) if each.symbol == self._symbol)

    def _wanted(self, passage: Passage) -> Type | None:
        """The type of a cell's column, or of a set's values."""
        kind, index, *_ = *passage.path, None
        if kind == "value_sets" and isinstance(index, int):
            return Snippet(self._checked, "").resolve(self._ruleset.value_sets[index].type)
        if passage.cell is None or passage.path[-1] == "text" or not isinstance(index, int):
            return None
        key = index, passage.cell[1]
        if key not in self._columns and (table := self._ruleset.rules[index].table):
            typed = Snippet(self._checked, table.columns[key[1]].text, "value", passage.variables).whole()
            self._columns[key] = leaf_types(typed.type)[-1] if typed else None
        return self._columns[key]

    def _named(self, passage: Passage) -> Symbol | None:
        match passage.path:
            case ("rules", _, "name"):
                return Symbol("rule", passage.text)
            case ("name",):
                return Symbol("ruleset", passage.text)
            case ("conditions" | "scenarios", _, "name"):
                return None
            case ("enums", int(at), "values", *_):
                return Symbol("value", passage.text, self._ruleset.enums[at].name)
            case ("facts", int(at), "members", int(member), "path", int(step)):
                fact = self._ruleset.facts[at]
                owner = self._along(fact, fact.members[member].path[:step])
                if isinstance(owner, FactType) and passage.text in owner.members:
                    return member_symbol(self._scope, owner, passage.text)
                return None
        return Symbol("type", passage.text)

    def _along(self, fact: FactDeclaration, names: tuple[str, ...]) -> Type | None:
        declared = (type_ for type_, each in self._scope.declarations.items() if each == fact)
        found: Type | None = self._scope.root if fact.name == ROOT else next(declared, None)
        for name in names:
            member = found.members.get(name) if isinstance(found, FactType) else None
            found = leaf_types(member.type)[-1] if member else None
        return found

    def _in_json(self, passage: Passage) -> Iterator[tuple[Span, Symbol]]:
        """The symbols in JSON text, which need not be complete. It follows the types down through the text."""
        scope = self._scope
        wanted: Type | None = scope.root
        match passage.path:
            case ("facts", int(at), "members", int(number), _):
                fact = self._ruleset.facts[at]
                *owners, name = fact.members[number].path
                owner = self._along(fact, tuple(owners))
                wanted = owner.members[name].type if isinstance(owner, FactType) and name in owner.members else None
            case ("scenarios", int(at), "answers", int(number), _):
                pattern = answered_calls(self._ruleset.scenarios[at].answers[number][0])
                way = [*self._along_place(pattern.method, pattern.place)] if pattern.place else []
                wanted = way[-1][1] if way else self._answer_types.get(pattern.method)
        return self._in_json_text(passage.text, wanted)

    def _in_call(self, passage: Passage) -> Iterator[tuple[Span, Symbol | None]]:
        """The symbols in what a stand-in answers for, or in an expectation on calls. A span leaves out any quotes."""
        text = passage.text
        if not (parts := part_spans(text)):
            return
        (start, end), arguments, place = parts
        calls = self._calls.get(method := text[start:end], [])
        if owner := _ANSWERED_TYPE.fullmatch(text, start, end):
            yield owner.span(at := owner.lastindex or 0), Symbol("type", owner[at])
            # A type that was worked out from the rules is named after the member that holds it.
            held = next((each.target for each in calls if isinstance(each.target, Field)), None)
            is_namesake = held and held.member.name == owner[at] and held.type not in self._scope.named_types
            if held and is_namesake and isinstance(fact := held.owner.type, FactType):
                yield owner.span(at), member_symbol(self._scope, fact, held.member.name)
        for call in islice((each for each in calls if len(each.arguments) == len(arguments)), 1):
            for (first, last), given in zip(arguments, call.arguments, strict=True):
                for span, symbol in self._in_json_text(text[first:last], unconverted(given).type):
                    yield (first + span[0] + 1, first + span[1] - 1), symbol
        if place:
            names = re.compile(r"[^.\s](?:[^.]*[^.\s])?").finditer(text, *place)
            for name, (found, _) in zip(names, self._along_place(method, text[slice(*place)]), strict=False):
                yield name.span(), found

    def _along_place(self, method: str, place: str) -> Iterator[tuple[Symbol | None, Type | None]]:
        """What each step of the place that a stand-in sets stands for, and its type."""
        names = [each.strip() for each in place.split(".")]
        number = argument_number(names[0])
        given = (e.target if number is None else [*e.arguments[number:], None][0] for e in self._calls.get(method, []))
        owner = next((unconverted(each).type for each in given if each), None)
        if number is not None:
            yield None, owner
        for name in names[number is not None :]:
            symbol, owner = self.key(owner and without_null(owner), name)
            yield symbol, owner

    @cached_property
    def _calls(self) -> dict[str, list[Invoke]]:
        found = defaultdict(list)
        for each in filter(calls_host, find_all(Invoke, self._checked.all_nodes)):
            found[call_name(each)].append(each)
        return found

    def _in_json_text(self, text: str, wanted: Type | None) -> Iterator[tuple[Span, Symbol]]:
        around: list[Type | None] = []
        for token in _JSON_TOKEN.finditer(text):
            wanted = wanted and without_null(wanted)
            if token[0] in "[{":
                # In working memory, a type's name holds one fact or a list of them.
                wanted = (item_type(wanted) or wanted) if token[0] == "[" and wanted else wanted
                around.append(wanted)
            elif token[0] in "]}":
                del around[-1:]
                wanted = around[-1] if around else None
            elif token[2]:
                owner = around[-1] if around else None
                if (key := (owner, token[1])) not in self._keys:
                    self._keys[key] = self.key(owner, _json_string(token[1]))
                symbol, wanted = self._keys[key]
                if symbol:
                    yield token.span(1), symbol
            elif isinstance(wanted, EnumType):
                yield token.span(1), Symbol("value", _json_string(token[1]), wanted.name)

    @cached_property
    def _answer_types(self) -> dict[str, Type]:
        """What each method or constructor gives, by the name under which a scenario answers for it."""
        made: dict[str, Type] = {f"new {each}": each for each in fact_labels(self._scope)}
        return made | {name: calls[-1].type for name, calls in self._calls.items()}

    def key(self, owner: Type | None, name: str) -> tuple[Symbol | None, Type | None]:
        """What a key of a JSON object stands for, and the type of its value."""
        if owner is self._scope.root and self._scope.has_working_memory:
            fact = Snippet(self._checked, "").resolve(TypeName(name))
            is_document = isinstance(fact, FactType) and fact.document == name
            return None if is_document else Symbol("type", name), fact
        if isinstance(owner, FactType) and name in owner.members:
            return member_symbol(self._scope, owner, name), owner.members[name].type
        return None, owner.value if isinstance(owner, MapType) else None


def _json_string(text: str) -> str:
    with suppress(ValueError):
        return str(json.loads(text))
    return ""
