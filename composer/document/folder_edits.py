"""The names of folders, and changed copies of a ruleset in which rules have other folders."""

from __future__ import annotations

from collections.abc import Collection, Container, Iterable, Mapping
from dataclasses import replace

from engine.model.documents import ItemKey, RuleSet
from engine.model.folders import SEPARATOR, lineage, moved_path, parent_of, tidy


def outermost(folders: Collection[str]) -> list[str]:
    """Those of the folders that lie in none of the others."""
    return sorted(each for each in folders if not any(above in folders for above in lineage(parent_of(each))))


def namesake(name: str, names: Iterable[str]) -> str:
    """The one of the names that differs from this one at most in its capitals, or nothing."""
    return next((each for each in names if each.casefold() == name.casefold()), "")


def folder_name_fault(name: str, others: Iterable[str]) -> str:
    """Why a folder cannot have this name beside the others, or nothing."""
    if not name:
        return "A name cannot be empty."
    if SEPARATOR in name:
        return f"A name cannot hold “{SEPARATOR}”. To put one folder in another, drag it there, or use Move to folder."
    if taken := namesake(tidy(name), others):
        return f"There is already a folder “{taken}” here. Choose another name."
    return ""


def refiled(ruleset: RuleSet, moves: Mapping[str, str], loose: Container[ItemKey] = (), target: str = "") -> RuleSet:
    """The ruleset with folders moved, and with those `loose` rules that they do not hold put in the `target`.

    Every rule keeps its priority and its place in the file, so no result can change.
    """
    paths = {each: moved_path(each, moves) for each in {rule.folder for rule in ruleset.rules}}
    carried = {each for each in paths if any(above in moves for above in lineage(each))}
    rules = list(ruleset.rules)
    for at, rule in enumerate(rules):
        folder = target if ("rule", at) in loose and rule.folder not in carried else paths[rule.folder]
        if folder != rule.folder:
            rules[at] = replace(rule, folder=folder)
    return replace(ruleset, rules=tuple(rules))


def empty_among(folders: Iterable[str], ruleset: RuleSet) -> frozenset[str]:
    """Those of the folders that hold none of the ruleset's rules."""
    used = {above for each in {rule.folder for rule in ruleset.rules} for above in lineage(each)}
    return frozenset(folders) - used - {""}


def common_folder(folders: Iterable[str]) -> str:
    """The innermost folder that holds all of these."""
    levels = zip(*map(lineage, set(folders)), strict=False)
    return max((level[0] for level in levels if len(set(level)) == 1), default="")
