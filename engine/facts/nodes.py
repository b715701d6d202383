"""Facts that keep their members elsewhere, as the nodes of an XML document do."""

from typing import Any

from engine.model.types import FactMember


class NodeFact:
    """Reads give running values, and both reads and writes raise `RuleError`."""

    __slots__ = ()

    def read(self, member: FactMember) -> Any:
        raise NotImplementedError

    def write(self, member: FactMember, value: Any) -> None:
        raise NotImplementedError
