"""A vocabulary's definitions as terms.

A definition names its class, selector or table, and a term names a fact. So the terms depend on the ruleset.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

from engine.formats.brl.bindings import Binding, identity, split_clr
from engine.formats.brl.constants import read_constant
from engine.formats.brl.fact_table import FactTable
from engine.formats.brl.links import Subject, constant_subject
from engine.formats.brl.spelling import TYPES
from engine.formats.brl.vocabularies import id_of
from engine.formats.markup.tree import NotUnderstood
from engine.language.terms import terms_by_key
from engine.model import syntax, types
from engine.model.documents import Clause, Definition, FactDeclaration, RuleSet, Term, TermParameter, Vocabulary
from engine.model.syntax import Action, Literal, Name, TypeName

DEFINITION = "definition"  # the detail that gives the id of a term's definition

_SLOT = re.compile(r"\{([0-9]{1,4})\}")
_FACT_DETAILS = ("alias", "schema", "server", "connection", "dataset")


def is_bare_text(definition: Definition) -> bool:
    """Whether it names the string that a host asserts as a fact."""
    return split_clr(definition.clr)[0] == types.STRING.clr and not definition.member


def with_terms(vocabularies: Sequence[Vocabulary], ruleset: RuleSet) -> tuple[list[Vocabulary], list[FactDeclaration]]:
    """The vocabularies, with a term for each definition that can be one, and the facts as those terms need them.

    Of two definitions that read alike and mean different things, the second goes by its name.
    """
    every = [definition for each in vocabularies for definition in each.definitions]
    bound = {id(each): fact for each in every if (fact := _fact_of(each))}
    known = {identity(each): each.name for each in reversed(ruleset.facts)}
    new = {identity(each): each for each in reversed(bound.values()) if identity(each) not in known}
    table = FactTable([Binding(repr(key), each) for key, each in reversed(new.items())], ruleset)
    known |= {key: table.bindings[repr(key)].fact.name for key in new}
    taken = {term.key: term for term in chain(ruleset.terms, *(each.terms for each in vocabularies))}

    def terms(definitions: Iterable[Definition]) -> Iterator[Term]:
        for each in definitions:
            if body := _body(each, known[identity(bound[id(each)])] if id(each) in bound else "", table):
                candidates = (_term(each, wording, body) for wording in (each.reads or each.name, each.name))
                for term in filter(None, candidates):
                    if taken.setdefault(term.key, term) is term:
                        yield term
                    if taken[term.key].body == term.body:
                        break

    worded = [replace(each, terms=(*each.terms, *terms(each.definitions))) for each in vocabularies]
    return worded, list(table.facts.values())


def term_links(ruleset: RuleSet) -> dict[str, tuple[str, Subject]]:
    """By the key of each term that stands for a definition: the link to that, and what the link labels."""
    found, visible = {}, terms_by_key(ruleset)
    for vocabulary in ruleset.shared:
        definitions = {each.id or each.name: each for each in vocabulary.definitions}
        for term in (each for each in vocabulary.terms if visible[each.key] is each):
            if definition := definitions.get(dict(term.details).get(DEFINITION, "")):
                link = f"{id_of(vocabulary)} {id_of(vocabulary, definition)}"
                found[term.key] = link, _subject(term.body.nodes[0], definition)
    return found


def _subject(body: Action, definition: Definition) -> Subject:
    if isinstance(body, Literal):
        return constant_subject(body)
    fact = next(each.name for each in syntax.walk(body) if isinstance(each, Name))
    if definition.clr or not definition.member:
        return Subject(fact, definition.member)
    field = next(each.name for each in syntax.walk(body) if isinstance(each, syntax.Member))
    return Subject(fact, f"set_{field}" if isinstance(body, syntax.Assign) else field)


def _fact_of(definition: Definition) -> FactDeclaration | None:
    if not (definition.clr or definition.selector or definition.table) or is_bare_text(definition):
        return None
    return FactDeclaration(
        "",
        clr=definition.clr,
        is_external=bool(definition.clr),
        document=definition.document,
        selector=definition.selector,
        table=definition.table,
        details=tuple(each for each in definition.details if each[0] in _FACT_DETAILS),
    )


def constant_of(definition: Definition) -> Literal | None:
    try:
        if definition.constant is not None:
            return read_constant("string" if definition.type == "object" else definition.type, definition.constant)
    except NotUnderstood:
        pass
    return None


def _body(definition: Definition, fact: str, table: FactTable) -> Action | None:
    if not fact:
        return constant_of(definition)
    target, member = Name(fact), definition.member
    arguments = tuple(Name(_parameter_name(at)) for at in range(len(definition.parameters)))
    if not member:
        return target
    if definition.clr:
        accessor, _, name = member.partition("_")
        if not name or (accessor, len(arguments)) not in (("get", 0), ("set", 1)):
            return syntax.Call(target, member, arguments)
    elif definition.type in TYPES and len(arguments) < 2:
        name = table.field(fact, member, definition.type, dict(definition.details).get("fieldalias", ""))
    else:
        return None
    return syntax.Assign(syntax.Member(target, name), *arguments) if arguments else syntax.Member(target, name)


def _parameter_name(position: int) -> str:
    return f"value{position + 1}"


def shown_parameters(definition: Definition, wording: str) -> list[int] | None:
    """In the wording's order. None if it repeats one, or has one that the definition lacks."""
    shown = [int(each) for each in _SLOT.findall(wording)]
    return shown if len(set(shown)) == len(shown) and all(at < len(definition.parameters) for at in shown) else None


def _term(definition: Definition, wording: str, body: Action) -> Term | None:
    """A parameter that the wording leaves out follows it, so that nothing is hidden."""
    shown, wanted = shown_parameters(definition, wording), range(len(definition.parameters))
    if shown is None:
        return None
    missing = [at for at in wanted if at not in shown]
    wording = re.sub(r"\A\s*\(([^()]*)\)\s*\Z", r"\1", wording)
    wording = " ".join((wording + "".join(f" {{{at}}}" for at in missing)).split())
    words = tuple(_SLOT.split(wording)[::2])
    if not "".join(words).strip():
        return None
    spelled = {at: TYPES.get(definition.parameters[at][0], types.OBJECT).name for at in wanted}
    return Term(
        words,
        Clause((body,)),
        tuple(TermParameter(_parameter_name(at), TypeName(spelled[at])) for at in (*shown, *missing)),
        is_action=isinstance(body, syntax.Assign) or (isinstance(body, syntax.Call) and definition.type == "void"),
        description=definition.description,
        details=((DEFINITION, definition.id or definition.name),),
    )
