"""Finds the parts of a DMN element. Those of other namespaces, which modelers add, are passed over."""

from __future__ import annotations

from engine.formats.markup.tree import Element


def parts(element: Element | None, *path: str) -> list[Element]:
    found = [element] if element else []
    for name in path:
        found = [
            each
            for outer in found
            for each in outer.children()
            if (each.name, each.namespace) == (name, outer.namespace)
        ]
    return found


def part(element: Element | None, *path: str) -> Element | None:
    return next(iter(parts(element, *path)), None)


def text_of(element: Element | None, *path: str) -> str:
    found = part(element, *path)
    return found.text.strip() if found else ""


def attribute(element: Element | None, name: str) -> str:
    """An attribute with any prefix, with its spaces tidied."""
    given = element.attributes.items() if element else ()
    return next((" ".join(value.split()) for key, value in given if key.rpartition(":")[2] == name), "")
