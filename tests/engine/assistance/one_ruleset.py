"""Renames within one ruleset, in the way that the window does."""

from engine.model.documents import Document
from engine.projects.renaming import Renaming
from engine.projects.sections import ProjectFile


def renamed(checked, symbol, new, keep=lambda occurrence: True):
    file = ProjectFile("Rules", Document((checked.ruleset,)), schema=checked.scope.given_schema)
    renaming = Renaming([file], file.sections[0], symbol, checked)
    for group in renaming.groups:
        for at, each in enumerate(group.found):
            if not keep(each):
                renaming.switch_place(group, at)
    return renaming.contents(new).get(file, file.content).rulesets[0]
