"""What a document remembers of the `.rules` file that it came from."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from engine.formats.source import Source
from engine.formats.wf import xaml
from engine.formats.wf.xml_tree import Element
from engine.formats.wf.xml_writing import Layout
from engine.model.documents import RuleSet
from engine.model.syntax import Action, TypeName


@dataclass(frozen=True)
class RulesFile:
    """The origin of a document that was read from a `.rules` file."""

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
    def layout(self) -> Layout:
        """Taken from the root's first child."""
        children = self.root.children() if self.root else []
        if not self.root or not children:
            return Layout(self.source.newline)
        if not re.search(r"[\r\n]", self.source.text[self.root.content_start : children[0].start]):
            return Layout("", "")
        return Layout(self.source.newline, children[0].indent.removeprefix(self.root.indent))


@dataclass(slots=True, eq=False)
class Origin:
    """An item's element, and the item as it was read. `trees` holds the XML's nodes by part, whatever text is kept."""

    element: Element
    item: Any = None
    trees: dict[str, tuple[Action, ...]] = field(default_factory=dict)
