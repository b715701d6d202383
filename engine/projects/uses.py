"""Finds the uses of a symbol in all the open files, and tells the same thing from another that has its name.

| Symbol | Is the same |
|---|---|
| a rule | only in its ruleset |
| a term, a range or a set | in whatever gets it from the same ruleset or vocabulary |
| a type, a member, a value | where the type is declared alike, is bound to the same class, document or table, is handed
  over by `Run`, or is read by the same term of a vocabulary; and in the flows that call those rules |
| a ruleset | in each `Run` and each flow that would find it |
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from engine.assistance.search import TextOccurrence, may_hold, occurrences, passages
from engine.assistance.symbols import Symbol, fact_labels
from engine.background import paced
from engine.formats.files import read_document
from engine.formats.registry import EDITABLE
from engine.formats.vocabularies import among, beside, first_of, found_for, wanted_by, with_vocabularies
from engine.language.checking.rulesets import Checked, check
from engine.model.documents import Document, RuleSet, Vocabulary
from engine.model.errors import RuleError
from engine.model.types import EnumType
from engine.projects.flow_calls import RulesUse, rules_uses
from engine.projects.sections import ProjectFile, Section, sections_of, with_terms_of


@dataclass(eq=False)
class SymbolUses:
    """The uses of a symbol in one section. `checked` gives them their meaning, and `symbol` is as it is known there."""

    section: Section
    checked: Checked
    symbol: Symbol
    found: list[TextOccurrence]
    doubt: str = ""  # why it may be something else, so that only the user can say
    closed_vocabulary: str = ""  # one that has the symbol too, and cannot be changed here
    vocabularies: tuple[Section, ...] = ()  # the open ones that it uses, and that have the symbol too
    leader: SymbolUses | None = None  # for a flow, the rules that it calls
    passes_facts_on: bool = False  # a flow that gives those rules facts whose names it does not hold


def uses_across(
    files: Sequence[ProjectFile], home: Section, symbol: Symbol, checked: Checked | None = None
) -> list[SymbolUses]:
    """The uses of a symbol, those of `home` first. `checked` spares checking that again.

    For a ruleset, its own section comes first, and there are none if it is not open.
    """
    return _Search(files, home, checked).uses(symbol)


class _Shape(NamedTuple):
    """What a ruleset says of a type."""

    binding: tuple[str, ...]
    members: dict[str, str]
    is_declared: bool


class _Search:
    def __init__(self, files: Sequence[ProjectFile], home: Section, checked: Checked | None) -> None:
        self._files, self._home = files, home
        sections = sections_of(files)
        self._rulesets = [each for each in sections if each.kind == "ruleset"]
        self._vocabularies = {id(each.vocabulary): each for each in sections if each.kind == "vocabulary"}
        self._flows = [each for each in sections if each.kind == "flow"]
        self._checks = {home: checked} if checked and not (checked.ruleset.uses or checked.ruleset.shared) else {}
        self._used, self._shape = cache(self._find_used), cache(self._find_shape)
        self._in_vocabulary, self._runs = cache(self._find_in_vocabulary), cache(self._find_runs)

    def uses(self, symbol: Symbol) -> list[SymbolUses]:
        if symbol.kind == "rule":
            return [self._uses(self._home, symbol)]
        if symbol.kind == "ruleset":
            return self._of_ruleset(symbol)
        is_values = symbol.kind == "type" and symbol.name in self._checked(self._home).scope.terms.value_sets
        found = self._of_term(symbol) if symbol.kind == "term" or is_values else self._of_type(symbol)
        shared = self._in_vocabularies(found)
        return [*found, *shared, *(() if symbol.kind == "term" or is_values else self._in_flows(found))]

    def _uses(self, section: Section, symbol: Symbol, doubt: str = "") -> SymbolUses:
        checked = self._checked(section)
        return SymbolUses(section, checked, symbol, occurrences(checked, symbol), doubt)

    def _checked(self, section: Section) -> Checked:
        if section not in self._checks:
            used = self._used(section)
            ruleset = with_vocabularies(section.ruleset, used) if used else section.ruleset
            self._checks[section] = check(ruleset, section.file.schema)
        return self._checks[section]

    def _find_used(self, section: Section) -> list[Vocabulary]:
        """The vocabularies that a ruleset uses, looked for in the order in which the window does."""
        file, ruleset = section.file, section.ruleset
        wanted, known = wanted_by(ruleset, to_read=True), among(ruleset.shared)
        if not wanted or file.is_read_only or not isinstance(file.content, Document):
            return found_for(wanted, known)
        others = [each for each in self._vocabularies.values() if each.file.is_version or not file.is_version]
        opened = {each.path: each.content for each in self._files if isinstance(each.content, Document)}

        def held_by(path: Path) -> Sequence[Vocabulary]:
            with suppress(RuleError):
                return (opened.get(path) or read_document(path)).vocabularies
            return ()

        near = beside(str(file.path or ""), held_by)
        find = first_of(among(file.content.vocabularies), near, among([each.vocabulary for each in others]), known)
        return found_for(wanted, find)

    def _mentioning(self, symbol: Symbol) -> list[Section]:
        """The other rulesets in which the name stands, or in whose vocabularies. Only those are worth checking."""
        wanted = may_hold(symbol)

        def mentions(section: Section) -> bool:
            shared = (with_terms_of(RuleSet(""), each) for each in self._used(section))
            return any(any(passages(each, wanted)) for each in (section.ruleset, *shared))

        return [each for each in paced(self._rulesets) if each != self._home and mentions(each)]

    def _of_term(self, symbol: Symbol) -> list[SymbolUses]:
        is_term = symbol.kind == "term"

        def definer(section: Section) -> int | Section | None:
            def has(holder: RuleSet | Vocabulary) -> bool:
                return any(each.name == symbol.name for each in (holder.terms if is_term else holder.value_sets))

            if has(section.ruleset):
                return section if section.kind == "ruleset" else id(section.vocabulary)
            return next((id(each) for each in self._used(section) if has(each)), None)

        own = definer(self._home)
        others = [each for each in self._mentioning(symbol) if definer(each) == own] if isinstance(own, int) else []
        return [self._uses(each, symbol) for each in (self._home, *others)]

    def _of_type(self, symbol: Symbol) -> list[SymbolUses]:
        reached, left = [(self._home, symbol)], self._mentioning(symbol)
        for section, known in reached:
            ties = [(each, self._tie(section, known, each)) for each in paced(left)]
            reached += ((each, tie) for each, tie in ties if tie)
            left = [each for each, tie in ties if not tie]
        found = [self._uses(*each) for each in reached]
        own, name = self._shape(self._home, symbol), symbol.owner or symbol.name
        for section in left:
            other = self._shape(section, symbol)
            if own and other and not (own.binding and other.binding):
                is_declared = own.is_declared and other.is_declared
                doubt = f"declares {name} differently" if is_declared else "may work on other facts"
                found.append(self._uses(section, symbol, doubt))
        return found

    def _tie(self, section: Section, symbol: Symbol, other: Section) -> Symbol | None:
        """The symbol as the other ruleset knows it, if there is a reason to take it for the same."""
        for vocabulary in self._used(section):
            if any(each is vocabulary for each in self._used(other)) and (tie := self._by_term(section, symbol, other)):
                return tie
        first, second = self._shape(section, symbol), self._shape(other, symbol)
        if first is None or second is None:
            return None
        if first.binding and second.binding:
            return symbol if first.binding == second.binding else None
        is_near, is_declared = section.file is other.file, first.is_declared and second.is_declared
        agree = all(second.members.get(name, type_) == type_ for name, type_ in first.members.items())
        is_same = is_declared and (first.members == second.members or (is_near and agree))
        return symbol if is_same or (is_near and (self._runs(section, other) or self._runs(other, section))) else None

    def _by_term(self, section: Section, symbol: Symbol, other: Section) -> Symbol | None:
        """What a shared term's words mean to the other ruleset, whose type may have another name."""
        labels = fact_labels(self._checked(other).scope).items() if symbol.kind == "member" else ()
        namesakes = [replace(symbol, owner=label) for fact, label in labels if symbol.name in fact.members]
        for key in {*map(id, self._used(section))} & {*map(id, self._used(other))}:
            own = {*self._in_vocabulary(section, symbol, key).found}
            for each in (symbol, *namesakes) if own else ():
                if own & {*self._in_vocabulary(other, each, key).found}:
                    return each
        return None

    def _find_runs(self, section: Section, other: Section) -> bool:
        return bool(self._runs_in(section, other.ruleset))

    def _find_shape(self, section: Section, symbol: Symbol) -> _Shape | None:
        scope, name = self._checked(section).scope, symbol.owner or symbol.name
        shape = None
        if fact := next((each for each, label in fact_labels(scope).items() if label == name), None):
            declared = scope.declarations.get(fact)
            binding = (declared.clr.partition(",")[0] if declared else "", fact.document, fact.selector, fact.table)
            members = {each.name: str(each.type) for each in fact.members.values()}
            shape = _Shape(binding if any(binding) else (), members, declared is not None and not declared.is_external)
        elif enum := next((e for e in scope.named_types if isinstance(e, EnumType) and e.name == name), None):
            clr = next((each.clr.partition(",")[0] for each in section.ruleset.enums if each.name == name), "")
            members = {value: str(number) for value, number in enum.numbers.items()}
            shape = _Shape((clr,) if clr else (), members, not enum.is_open)
        return shape if shape and (symbol.kind == "type" or symbol.name in shape.members) else None

    def _find_in_vocabulary(self, user: Section, symbol: Symbol, key: int) -> SymbolUses:
        """The uses in the terms of a vocabulary, which have the meaning that a ruleset gives them."""
        checked, used = self._checked(user), self._used(user)
        at = [*map(id, used)].index(key)
        worded = checked.ruleset.shared[at] if used[at].definitions else used[at]
        checked = replace(checked, ruleset=with_terms_of(checked.ruleset, worded))
        found = occurrences(checked, symbol, passages(with_terms_of(RuleSet(""), worded), may_hold(symbol)))
        section = self._vocabularies.get(key)
        is_open = section is not None and not section.file.is_read_only and not used[at].definitions
        return SymbolUses(section or user, checked, symbol, found, closed_vocabulary="" if is_open else used[at].name)

    def _in_vocabularies(self, users: list[SymbolUses]) -> list[SymbolUses]:
        found: dict[Section, SymbolUses] = {}
        for user in users:
            for key in map(id, self._used(user.section)):
                uses = self._in_vocabulary(user.section, user.symbol, key)
                if uses.found and uses.closed_vocabulary:
                    user.closed_vocabulary = uses.closed_vocabulary
                elif uses.found and uses.section != self._home:
                    user.vocabularies += (uses.section,)
                    found.setdefault(uses.section, replace(uses, doubt=user.doubt))
        return [*found.values()]

    def _in_flows(self, called: list[SymbolUses]) -> Iterator[SymbolUses]:
        by_section = {each.section: each for each in called}
        for flow in self._flows:
            found: dict[Section, SymbolUses] = {}
            for use in rules_uses(flow.flow):
                if (section := self._called(flow, use)) and (rules := by_section.get(section)):
                    own = SymbolUses(flow, rules.checked, rules.symbol, [], rules.doubt, leader=rules)
                    own = found.setdefault(section, own)
                    own.found += use.occurrences(rules.checked, rules.symbol)
                    own.passes_facts_on |= use.passes_facts_on
            for each in found.values():
                each.found = sorted({*each.found}, key=lambda one: one.spans)
                yield each

    def _called(self, flow: Section, use: RulesUse) -> Section | None:
        """The open ruleset that a flow finds in a file."""
        folder = flow.file.path and flow.file.path.parent
        if folder is None or "\0" in use.file or not (use.file or use.version in ("", "0.0")):
            return None
        name = use.name or use.condition
        names = [use.file] if use.file else sorted(name + each.ending for each in EDITABLE)
        paths = (Path(os.path.realpath(folder / each)) for each in names if "\0" not in each)
        path = next(filter(os.path.isfile, paths), None)
        held = [each for each in self._rulesets if path and each.file.path == path]
        if name and (use.file or held[1:]):
            named = [each for each in held if each.ruleset.name == name and use.version in ("", each.ruleset.version)]
            held = named or [each for each in held if any(one.name == name for one in each.ruleset.conditions)]
        else:
            held = [each for each in held if each.ruleset.rules] or held[:1]
        return held[0] if len(held) == 1 else None

    def _runs_in(self, section: Section, target: RuleSet, *, only_by_version: bool = False) -> list[TextOccurrence]:
        symbols = [] if only_by_version else [Symbol("ruleset", target.name)]
        symbols += [Symbol("ruleset", target.name, target.version)] if target.version else []
        ruleset = replace(section.ruleset, scenarios=())
        wanted = may_hold(Symbol("ruleset", target.name))
        texts = [each for each in passages(ruleset, wanted) if "Run" in each.text and each.kind != "name"]
        return [each for one in symbols if texts for each in occurrences(self._checked(section), one, texts)]

    def _of_ruleset(self, symbol: Symbol) -> list[SymbolUses]:
        named = [each for each in self._rulesets if each.ruleset.name == symbol.name]
        fitting = [each for each in named if symbol.owner in ("", each.ruleset.version)]
        target = min(fitting, key=lambda each: (each != self._home, each.file is not self._home.file), default=None)
        if target is None:
            return []
        symbol, checked = Symbol("ruleset", symbol.name), self._checked(target)
        definition = occurrences(checked, symbol, [next(passages(target.ruleset, bool))])
        first = SymbolUses(target, checked, symbol, definition)
        found = [first]
        for section in paced((*self._rulesets, *self._vocabularies.values())):
            namesakes = [each for each in named if each.file is section.file and each != target]
            is_near = section.file is target.file
            if not is_near and (namesakes or section.file.is_version != target.file.is_version):
                continue  # its `Run` finds its own, or one in the repository
            runs = self._runs_in(section, target.ruleset, only_by_version=bool(namesakes))
            if section == target:
                first.found += runs
            elif runs:
                doubt = "may run another ruleset of that name" if named[1:] and not is_near else ""
                found.append(SymbolUses(section, self._checked(section), symbol, runs, doubt))
        return [*found, *self._flows_naming(first)]

    def _flows_naming(self, rules: SymbolUses) -> Iterator[SymbolUses]:
        for flow in self._flows:
            uses = [each for each in rules_uses(flow.flow) if each.name == rules.symbol.name]
            uses = [each for each in uses if self._called(flow, each) == rules.section]
            for has_file in (True, False):
                spans = [each.name_span for each in uses if each.name_span and bool(each.file) == has_file]
                doubt = "" if has_file else "finds the rules by the name of their file, which stays"
                if found := [TextOccurrence(flow.flow, (each,)) for each in spans]:
                    yield SymbolUses(flow, rules.checked, rules.symbol, found, doubt, leader=rules)
