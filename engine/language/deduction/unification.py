"""Unknowns, the type variables of deduction, and their unification.

An unknown's stand-in is itself a `Type`, so it can be a list's item and the library can describe that list. Unknowns
that must be alike share their `TypeEvidence`. Numbers need not be of one type to meet, so each keeps its own place in a
graph of flows.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeAlias

from engine.language.type_traversal import type_arguments
from engine.model import types
from engine.model.types import FactType, LibraryType, Nullable, Type, without_null

Path: TypeAlias = tuple[FactType, tuple[str, ...]]
CallKey: TypeAlias = tuple[str, int]  # name and number of arguments


@dataclass(eq=False)
class TypeEvidence:
    """What the rules show about a type. Each of `uses` is called with the type once that is known."""

    type: Type | None = None
    is_number: bool = False
    is_ordered: bool = False
    is_joined_to_text: bool = False
    is_mixed: bool = False
    members: dict[str, Type] = field(default_factory=dict)
    calls: dict[CallKey, Type] = field(default_factory=dict)
    keys: tuple[Type, ...] = ()
    item: Type | None = None
    uses: list[Callable[[Type], None]] = field(default_factory=list)
    merged_into: TypeEvidence | None = None

    @property
    def has_parts(self) -> bool:
        return bool(self.members or self.calls or self.keys)


@dataclass(eq=False)
class Unknown:
    """A type variable. A loose one, such as a map's item, may hold different types in turn and so binds no other."""

    stand_in: LibraryType
    path: Path | None = None
    is_loose: bool = False
    may_be_null: bool = False
    own_evidence: TypeEvidence = field(default_factory=TypeEvidence)
    sources: list[Unknown] = field(default_factory=list)
    targets: list[Unknown] = field(default_factory=list)
    peers: list[Unknown] = field(default_factory=list)
    holds: set[Type] = field(default_factory=set)  # types of numbers that it is given or compared with
    fits: set[Type] = field(default_factory=set)  # types of numbers that it is stored in or passed as
    is_never_whole: bool = False  # as the argument of Math.Round, which could not choose an overload for it
    number: Type | None = None  # the kind of number that the solver chose for it
    is_guessed: bool = False  # the rules do not show that kind

    @property
    def neighbours(self) -> tuple[Unknown, ...]:
        return (*self.sources, *self.targets, *self.peers)

    @property
    def evidence(self) -> TypeEvidence:
        while self.own_evidence.merged_into is not None:
            self.own_evidence = self.own_evidence.merged_into
        return self.own_evidence


class Unknowns:
    """All the unknowns of one deduction, with the ways to relate them to types and to each other."""

    def __init__(self) -> None:
        self.all: list[Unknown] = []

    def new(self, path: Path | None = None, *, is_loose: bool = False) -> Type:
        """The stand-in of a new unknown."""
        stand_in = LibraryType("?", str(len(self.all)))
        self.all.append(Unknown(stand_in, path, is_loose))
        return stand_in

    def get(self, type_: Type) -> Unknown | None:
        """The unknown that a type stands in for, if it does."""
        return self.all[int(type_.clr)] if type(type_) is LibraryType and type_.name == "?" else None

    def known(self, type_: Type) -> Type | None:
        """The type as far as it is known, nulls aside."""
        unknown = self.get(type_)
        return without_null(type_) if unknown is None else unknown.evidence.type

    def is_number(self, type_: Type) -> bool:
        unknown = self.get(type_)
        return without_null(type_) in types.NUMBERS if unknown is None else unknown.evidence.is_number

    def make_number(self, type_: Type) -> None:
        if unknown := self.get(type_):
            unknown.evidence.is_mixed |= unknown.evidence.type is not None and unknown.is_loose
            unknown.evidence.is_number = True

    def flow(self, source: Type, target: Type) -> None:
        """Notes that a value of `source` is stored in, or passed as, a `target`."""
        start, end = self.get(source), self.get(target)
        if start and end:
            start.targets.append(end)
            end.sources.append(start)
        elif end:
            end.may_be_null |= source is types.NULL or isinstance(source, Nullable)
            end.holds.add(without_null(source))
        elif start:
            start.fits.add(without_null(target))
        self.unify(source, target)

    def compare(self, left: Type, right: Type) -> None:
        """Notes that values of two types are compared."""
        for one, other in ((left, right), (right, left)):
            if unknown := self.get(one):
                unknown.may_be_null |= other is types.NULL
                if peer := self.get(other):
                    unknown.peers.append(peer)
                else:
                    unknown.holds.add(without_null(other))
        self.unify(left, right)

    def equate(self, first: Type, second: Type) -> None:
        """Notes that two types are the very same, numbers too."""
        if first != second:
            self.flow(first, second)
            self.flow(second, first)

    def unify(self, first: Type, second: Type) -> None:
        """Makes two types alike. Numbers may still differ in kind."""
        one, other = self.get(first), self.get(second)
        if one and other:
            if one.is_loose or other.is_loose:
                self._follow(one, other)
                self._follow(other, one)
            else:
                self._merge(one.evidence, other.evidence)
        elif unknown := one or other:
            self.bind(unknown, without_null(second if one else first))
        else:
            self._unify_parts(without_null(first), without_null(second))

    def bind(self, unknown: Unknown, type_: Type) -> None:
        """Gives an unknown a type, unless that says nothing or clashes with what is known."""
        evidence = unknown.evidence
        if type_ in (types.NULL, types.VOID, types.OBJECT, types.UNKNOWN):
            return
        if type_ in types.NUMBERS:
            self.make_number(unknown.stand_in)
        elif evidence.type is not None:
            evidence.is_mixed |= unknown.is_loose and not _are_alike(evidence.type, type_)
            self._unify_parts(evidence.type, type_)
        elif evidence.is_number:
            evidence.is_mixed |= unknown.is_loose
        else:
            evidence.type = type_
            self._replay(evidence)

    def _follow(self, leader: Unknown, follower: Unknown) -> None:
        if leader.is_loose and leader in follower.targets and leader not in follower.sources:
            return  # whatever else it holds, it may hold this too
        if leader.evidence.type is not None:
            self.bind(follower, leader.evidence.type)
        else:
            leader.evidence.uses.append(lambda type_: self.bind(follower, type_))

    def _replay(self, evidence: TypeEvidence) -> None:
        uses, evidence.uses = evidence.uses, []
        for use in uses:
            assert evidence.type is not None
            use(evidence.type)

    def _merge(self, kept: TypeEvidence, other: TypeEvidence) -> None:
        if kept is other:
            return
        if kept.type is not None and other.type is not None:
            self._unify_parts(kept.type, other.type)
            return
        if (kept.is_number and other.type is not None) or (other.is_number and kept.type is not None):
            return  # a fault in the rules, which the checker will show where it stands
        other.merged_into = kept
        kept.type = kept.type or other.type
        kept.is_number |= other.is_number
        kept.is_ordered |= other.is_ordered
        kept.is_joined_to_text |= other.is_joined_to_text
        kept.uses += other.uses
        pairs = [(kept.members.setdefault(name, each), each) for name, each in other.members.items()]
        pairs += [(kept.calls.setdefault(key, each), each) for key, each in other.calls.items()]
        if other.item is not None:
            kept.keys, kept.item = kept.keys or other.keys, kept.item or other.item
            pairs.append((kept.item, other.item))
        if kept.type is not None:
            self._replay(kept)
        for first, second in pairs:
            self.equate(first, second)

    def _unify_parts(self, first: Type, second: Type) -> None:
        if first != second and len(parts := type_arguments(first)) == len(other_parts := type_arguments(second)):
            for part, other_part in zip(parts, other_parts, strict=True):
                if self.known(part) is None or self.known(other_part) is None:
                    self.equate(part, other_part)


def _are_alike(first: Type, second: Type) -> bool:
    return first == second or (type(first) is type(second) and bool(type_arguments(first)))
