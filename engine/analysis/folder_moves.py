"""Tells, from where each rule was and is, which folders were renamed or moved, and which rules went on their own."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from engine.model.documents import Rule
from engine.model.folders import lineage


class FolderMove(NamedTuple):
    """Rules that went from one folder to another, each as it was and as it is."""

    old: str
    new: str
    rules: list[tuple[Rule, Rule]]
    is_whole: bool = False  # the folder itself has a new path, and took along all that it holds


def folder_moves(before: Iterable[Rule], after: Iterable[Rule], kept: Iterable[tuple[Rule, Rule]]) -> list[FolderMove]:
    """The moves between two versions. `kept` pairs the rules that are in both."""
    moved = [(old, new) for old, new in kept if old.folder != new.folder]
    if not moved:
        return []
    had, have = _folders_of(before), _folders_of(after)
    held: dict[str, list[tuple[Rule, Rule]]] = defaultdict(list)
    for pair in moved:
        for folder in lineage(pair[0].folder):
            held[folder].append(pair)
    whole: dict[str, FolderMove] = {}
    for folder, rules in held.items():  # each comes after those that hold it
        if folder not in have and whole.keys().isdisjoint(lineage(folder)):
            target, *others = {_new_path(folder, old.folder, new.folder) for old, new in rules}
            if target and not others and target not in had:
                whole[folder] = FolderMove(folder, target, rules, is_whole=True)
    loose: dict[tuple[str, str], list[tuple[Rule, Rule]]] = defaultdict(list)
    for old, new in moved:
        if whole.keys().isdisjoint(lineage(old.folder)):
            loose[old.folder, new.folder].append((old, new))
    return [*whole.values(), *(FolderMove(old, new, rules) for (old, new), rules in loose.items())]


def place_words(folder: str) -> str:
    """A folder as a sentence names it."""
    return f'the folder "{folder}"' if folder else "the top level"


def _folders_of(rules: Iterable[Rule]) -> set[str]:
    return {above for path in {each.folder for each in rules} for above in lineage(path)}


def _new_path(folder: str, old: str, new: str) -> str:
    """Where the folder must have gone to take a rule along from `old` to `new`. Nothing, if no move would."""
    below = old[len(folder) :]
    return new.removesuffix(below) if new.endswith(below) else ""
