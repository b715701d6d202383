"""What a document remembers of the `.rules` file that it came from."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

from engine.formats.markup.editing import ElementOrigin, ItemT
from engine.formats.markup.tree import Element
from engine.formats.wf import xaml
from engine.formats.wf.xaml_writing import XamlLayout
from engine.model.documents import FileOrigin, NamedCondition, Rule, RuleSet
from engine.model.source import Source
from engine.model.syntax import Action, TypeName


@dataclass(frozen=True)
class WfFileOrigin(FileOrigin):
    """The origin of a document that was read from a `.rules` file."""

    ending = ".rules"

    source: Source = field(default_factory=Source)
    root: Element | None = None
    rulesets: tuple[RuleSet, ...] = ()
    code_dom: str = xaml.FRAMEWORK_CODE_DOM
    system: str = xaml.FRAMEWORK_SYSTEM
    type_spellings: dict[TypeName, str] = field(default_factory=dict)

    @property
    def workflow(self) -> str:
        return self.root.namespace if self.root else xaml.WORKFLOW

    @cached_property
    def layout(self) -> XamlLayout:
        return XamlLayout.of(self.source, self.root)


@dataclass(slots=True, eq=False)
class WfOrigin(ElementOrigin[ItemT]):
    """The origin of an item of a `.rules` file. `trees` holds the XML's nodes by part, whatever text is kept."""

    trees: dict[str, tuple[Action, ...]] = field(default_factory=dict)


def nodes_in_xml(item: Rule | NamedCondition) -> tuple[Action, ...]:
    """What the XML of an item's clauses said when it was read."""
    trees = item.origin.trees.values() if isinstance(item.origin, WfOrigin) else ()
    return tuple(node for nodes in trees for node in nodes)
