"""Where a symbol is defined and used: in rules, tables, terms, declarations and scenarios."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from engine.language.assistance.meanings import meanings
from engine.language.assistance.passages import Occurrence, Passage, passages, wording_spans
from engine.language.assistance.snippets import Snippet
from engine.language.assistance.symbols import Symbol, member_symbol
from engine.language.checking import Checked
from engine.language.retyping import leaf_types
from engine.language.tokens import QUOTED_TEXT
from engine.library.clr_types import item_type
from engine.model.documents import ROOT, FactDeclaration
from engine.model.syntax import Span, TypeName
from engine.model.tables import HEADING
from engine.model.types import EnumType, FactType, MapType, Type, without_null

_JSON_TOKEN = re.compile(rf"({QUOTED_TEXT})(\s*:)?|[][{{}}]")


def occurrences(checked: Checked, symbol: Symbol, among: Iterable[Passage] | None = None) -> list[Occurrence]:
    """The definition comes first, if the ruleset holds it."""
    finder = _Finder(checked, symbol)
    chosen = passages(checked.ruleset, _may_hold(symbol)) if among is None else among
    found = [each for passage in chosen for each in finder.within(passage)]
    return sorted(found, key=lambda each: not each.is_definition)


def definition(checked: Checked, symbol: Symbol) -> Occurrence | None:
    ruleset = checked.ruleset if symbol.kind == "rule" else replace(checked.ruleset, rules=())
    named = (each for each in passages(ruleset, _may_hold(symbol)) if each.kind in ("name", "wording"))
    return next((each for each in occurrences(checked, symbol, named) if each.is_definition), None)


def _may_hold(symbol: Symbol) -> Callable[[str], bool]:
    """A quick test that lets most text be passed over. Escapes can spell a name in other ways."""
    word = max(re.findall(r"\w+", re.sub(r"\{.*?\}", " ", symbol.name)), key=len, default="").casefold()
    return lambda text: word in text.casefold() or "\\" in text


class _Finder:
    def __init__(self, checked: Checked, symbol: Symbol) -> None:
        self._checked, self._scope, self._ruleset, self._symbol = checked, checked.scope, checked.ruleset, symbol
        self._known: dict[object, list[tuple[Span, ...]]] = {}
        self._columns: dict[object, Type | None] = {}

    def within(self, passage: Passage) -> Iterator[Occurrence]:
        whole = (0, len(passage.text))
        if passage.kind == "name" and self._named(passage) == self._symbol:
            yield Occurrence(passage, (whole,), is_definition=passage.path[-1] not in ("this", "base"))
        elif passage.kind == "wording" and Symbol("term", passage.text) == self._symbol:
            yield Occurrence(passage, wording_spans(passage.text), is_definition=True)
        elif passage.kind == "json":
            yield from (Occurrence(passage, (span,)) for span, found in self._in_json(passage) if found == self._symbol)
        elif passage.kind in ("condition", "actions", "cell", "type"):
            snippet = Snippet(self._checked, passage.text, passage.kind, passage.variables, self._wanted(passage))
            key = snippet.text, snippet.kind, snippet.variables, snippet.wanted
            if key not in self._known:
                self._known[key] = [*self._in_code(snippet)]
            yield from (Occurrence(passage, spans) for spans in self._known[key])

    def _in_code(self, snippet: Snippet) -> Iterator[tuple[Span, ...]]:
        signs = "TERM" if self._symbol.kind == "term" else "STRING"
        for at, token in enumerate(snippet.tokens):
            if snippet.name(at) == self._symbol.name if token.type == "NAME" else token.type == signs:
                yield from (each.spans for each in meanings(snippet, at) if each.symbol == self._symbol)

    def _wanted(self, passage: Passage) -> Type | None:
        """The type of a cell's column, or of a set's values."""
        kind, index, *_ = passage.path
        if kind == "value_sets" and isinstance(index, int):
            return Snippet(self._checked, "").resolve(self._ruleset.value_sets[index].type)
        if passage.cell is None or passage.cell[0] == HEADING or not isinstance(index, int):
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
            case ("conditions", _, "name"):
                return None
            case ("enums", int(at), "values", *_):
                return Symbol("value", passage.text, self._ruleset.enums[at].name)
            case ("facts", int(at), "members", int(member), "path", int(step)):
                fact = self._ruleset.facts[at]
                owner = self._along(fact, fact.members[member].path[:step])
                is_known = isinstance(owner, FactType) and passage.text in owner.members
                return member_symbol(self._scope, owner, passage.text) if is_known else None  # type: ignore[arg-type]
        return Symbol("type", passage.text)

    def _along(self, fact: FactDeclaration, names: tuple[str, ...]) -> Type | None:
        declared = (type_ for type_, each in self._scope.declarations.items() if each == fact)
        found: Type | None = self._scope.root if fact.name == ROOT else next(declared, None)
        for name in names:
            member = found.members.get(name) if isinstance(found, FactType) else None
            found = leaf_types(member.type)[-1] if member else None
        return found

    def _in_json(self, passage: Passage) -> Iterator[tuple[Span, Symbol]]:
        """Follows the types down through the text, which need not be complete."""
        scope = self._scope
        wanted: Type | None = scope.root
        match passage.path:
            case ("facts", int(at), "members", int(number), _):
                fact = self._ruleset.facts[at]
                *owners, name = fact.members[number].path
                owner = self._along(fact, tuple(owners))
                wanted = owner.members[name].type if isinstance(owner, FactType) and name in owner.members else None
        around: list[Type | None] = []
        for token in _JSON_TOKEN.finditer(passage.text):
            wanted = wanted and without_null(wanted)
            if token[0] in "[{":
                # In working memory, a type's name holds one fact or a list of them.
                wanted = (item_type(wanted) or wanted) if token[0] == "[" and wanted else wanted
                around.append(wanted)
            elif token[0] in "]}":
                del around[-1:]
                wanted = around[-1] if around else None
            elif token[2]:
                symbol, wanted = self._key(around[-1] if around else None, _json_string(token[1]))
                yield from [(token.span(1), symbol)] if symbol else []
            elif isinstance(wanted, EnumType):
                yield token.span(1), Symbol("value", _json_string(token[1]), wanted.name)

    def _key(self, owner: Type | None, name: str) -> tuple[Symbol | None, Type | None]:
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
