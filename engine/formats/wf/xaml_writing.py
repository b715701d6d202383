"""New XAML, and edits to it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence

from engine.formats.markup.editing import Child, Edit, markup_of
from engine.formats.markup.tree import Element
from engine.formats.markup.writing import Layout, Markup, New
from engine.formats.wf import xaml
from engine.formats.wf.xaml import properties

_PREFIXES = {xaml.CODE_DOM: "ns0", xaml.SYSTEM: "ns1", xaml.XAML: "x"}


def owner(namespace: str, name: str, attributes: Mapping[str, str | None], **held: Sequence[Markup]) -> New:
    """An element with an `Owner.Property` child for each property that holds something."""
    holders = [New(namespace, f"{name}.{each}", children=items) for each, items in held.items() if items]
    return New(namespace, name, attributes, holders)


class XamlLayout(Layout):
    def _escaped(self, text: str) -> str:
        return xaml.escaped(text)

    def _usual_prefix(self, namespace: str) -> str:
        return _PREFIXES.get("".join(namespace.partition(";")[:2]), "")

    def _null(self, qualified: Callable[[str, str], str]) -> str:
        return f'"{{{qualified(xaml.XAML, "Null")}}}"'


class XamlEdit(Edit):
    def set_attribute(self, name: str, value: str) -> None:
        if isinstance(holder := properties(self._element).get(name), Element):
            self._remove(holder.start, holder.end)
        super().set_attribute(name, value)

    def set_property(self, name: str, children: Sequence[Child], untouched: Collection[int] = ()) -> None:
        """Makes these the elements of a property. Those that start at an `untouched` position stay too."""
        element = self._element
        holder = properties(element).get(name)
        if isinstance(holder, Element):
            edit = Edit(holder, self._layout)
            edit.set_children(children, untouched)
            text = edit.text()
            is_emptied = not children and text.count("<") == 2 and holder.shape.parts
            if is_emptied:
                self._remove(holder.start, holder.end)
            else:
                self._replacements.append((holder.start, holder.end, text))
        elif children:
            self.remove_attribute(name)
            self._last.append(New(element.namespace, f"{element.name}.{name}", {}, list(map(markup_of, children))))
