"""What a document remembers of the `.rules` file that it came from."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

from engine.formats.markup.tree import Element
from engine.formats.wf import xaml
from engine.formats.wf.xaml_writing import XamlLayout
from engine.model.documents import RuleSet
from engine.model.source import Source
from engine.model.syntax import Action, TypeName


@dataclass(frozen=True)
class RulesFile:
    """The origin of a document that was read from a `.rules` file."""

    ending: ClassVar = ".rules"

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
class Origin:
    """An item's element, and the item as it was read. `trees` holds the XML's nodes by part, whatever text is kept."""

    element: Element
    item: Any = None
    trees: dict[str, tuple[Action, ...]] = field(default_factory=dict)
