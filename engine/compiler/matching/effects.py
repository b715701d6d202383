"""What a ruleset's actions can do to working memory, which decides how much the matcher must keep track of."""

from __future__ import annotations

from engine.language import typed
from engine.language.checking.rulesets import Checked
from engine.language.queries import declared_writes, every_node, is_new, member_chain, written_by
from engine.language.type_traversal import reachable_facts
from engine.language.typed import Actions
from engine.model.types import OBJECT, FactType, Type, lineage


class Effects:
    """In a session the caller may add, update or retract anything, so nothing is ruled out there."""

    def __init__(self, checked: Checked, *, is_session: bool) -> None:
        # By a member's name, the types on which rules change it: at all, and with no Update to tell the matcher.
        self._assigned: dict[str, set[Type]] = {}
        self._quiet: dict[str, set[Type]] = {}
        self._updated: set[str] = set()  # members that an Update names
        self._is_session = is_session
        self.runs_host_code = False
        self._arriving: set[Type] = {OBJECT} if is_session else set()
        self._leaving: set[Type] = {OBJECT} if is_session else set()
        for rule in checked.agenda:
            for actions in (rule.then.actions, rule.otherwise.actions):
                self._note(actions)

    def may_arrive(self, type_: Type) -> bool:
        """Whether entries of this type can be made once the run is under way."""
        return any(_may_overlap(type_, each) for each in self._arriving)

    def may_leave(self, type_: Type) -> bool:
        return any(_may_overlap(type_, each) for each in self._leaving)

    @property
    def only_adds(self) -> bool:
        return not (self._leaving or self.runs_host_code)

    def updated_among(self, members: frozenset[str]) -> frozenset[str]:
        return members if self._is_session else members & self._updated

    def is_assigned(self, owner: Type, member: str) -> bool:
        return any(_may_be_one(owner, each) for each in self._assigned.get(member, ()))

    def is_quiet(self, field: typed.Field) -> bool:
        """Whether it can change without an Update, so that joins must read it afresh."""
        owners = self._quiet.get(field.member.name, ())
        return field.member.is_computed or any(_may_be_one(field.owner.type, each) for each in owners)

    def _note(self, actions: Actions) -> None:
        controls = [each for each in actions if isinstance(each, typed.Control)]
        for control in controls:
            type_ = OBJECT if control.fact is None else control.fact.type
            if control.member is not None:
                self._updated.add(control.member)
            if control.kind in ("assert", "update"):
                self._arriving.add(type_)
            if not control.kind.startswith("halt") and not (control.kind == "assert" and is_new(control.fact)):
                self._leaving.add(type_)
        for node in every_node(actions):
            if isinstance(target := written_by(node), typed.Field):
                self._assigned.setdefault(target.member.name, set()).add(target.owner.type)
                if not any(_announces(control, target) for control in controls):
                    self._quiet.setdefault(target.member.name, set()).add(target.owner.type)
            if isinstance(node, typed.RunOther):
                self.runs_host_code = True
                self._changed_unseen(
                    {name for fact in reachable_facts(each.type for each in node.facts) for name in fact.members}
                )
            elif isinstance(node, typed.Invoke) and node.callee.is_host:
                self.runs_host_code = True
                self._changed_unseen(declared_writes(node))

    def _changed_unseen(self, names: set[str]) -> None:
        for name in names:
            self._assigned.setdefault(name, set()).add(OBJECT)
            self._quiet.setdefault(name, set()).add(OBJECT)


def _announces(control: typed.Control, target: typed.Field) -> bool:
    chain = member_chain(target)
    return chain is not None and control.fact is chain[0] and control.member in (None, chain[1][0].member.name)


def _may_overlap(first: Type, second: Type) -> bool:
    """Whether a change to a fact of one type can be a change to a fact of the other."""
    if not (isinstance(first, FactType) and isinstance(second, FactType)):
        return True
    if first.document and first.document == second.document:
        return True
    are_classes = all(each.is_open or each.python_class is not None for each in (first, second))
    return are_classes or first in lineage(second) or second in lineage(first)


def _may_be_one(first: Type, second: Type) -> bool:
    """Whether one object can be read as the first type and written as the second.

    A type that is worked out from the rules, as that of `Order.Customer`, may be any other under another name.
    """
    if isinstance(first, FactType) and isinstance(second, FactType) and (first.is_open or second.is_open):
        return True
    return _may_overlap(first, second)
