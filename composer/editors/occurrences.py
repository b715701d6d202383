"""Says where a found text or a use of a name is, and leads there."""

from __future__ import annotations

from itertools import pairwise

from composer.state.workspace import AnyDocument, Spot, Workspace
from engine.assistance.search import TextOccurrence
from engine.language.syntax.literals import quoted_text, word_text
from engine.model.documents import ItemKey, RuleSet
from engine.model.tables import HEADING
from engine.projects.sections import Section

_KINDS = {"enums": "enum", "facts": "fact", "scenarios": "scenario", "value_sets": "values", "terms": "term"}
_PARTS = {"slots": "For", "given": "Facts", "expectations": "Expect", "description": "Description"}
_PARTS |= {"answers": "Stand-in", "effective": "In effect"}
_CONTEXT = 24  # characters before an occurrence


def place_words(section: Section, occurrence: TextOccurrence) -> str:
    """Where it is within its file."""
    words = _within(section.ruleset, occurrence)
    return f"{section.title} › {words}" if section.title else words


def _within(ruleset: RuleSet, occurrence: TextOccurrence) -> str:
    passage = occurrence.passage
    match passage.path:
        case ("flow",):
            return f"Line {passage.text.count(chr(10), 0, occurrence.spans[0][0]) + 1:,}"
        case ("folders", folder):
            return f"Folder {folder}"
        case (str(kind), int(index), str(field), *_):
            name = f"{_KINDS.get(kind, '').capitalize()} {getattr(ruleset, kind)[index].name}".strip()
            part = passage.part.capitalize() if passage.part else _PARTS.get(field, "")
            if passage.cell:
                part = "Heading" if passage.cell[0] == HEADING else f"Row {passage.cell[0] + 1:,}"
            return f"{name} · {part}" if part else name
    return "Ruleset"


def excerpt(occurrence: TextOccurrence, new: tuple[str, ...] = ()) -> str:
    """The occurrence's line, with it between guillemets, as it is or with `new` text in its spans."""
    text, spans = occurrence.passage.text, occurrence.spans
    start, end = spans[0][0], spans[-1][1]
    gaps = [*(text[before[1] : after[0]] for before, after in pairwise(spans)), ""]
    middle = "".join(words + gap for words, gap in zip(new, gaps, strict=True)) if new else text[start:end]
    before = text[:start].rpartition("\n")[2].lstrip()
    before = f"…{before[-_CONTEXT:]}" if len(before) > _CONTEXT else before
    return f"{before}‹{middle}›{text[end:].partition(chr(10))[0]}"


def go_to(workspace: Workspace, document: AnyDocument, section: Section, occurrence: TextOccurrence) -> None:
    """Brings the document into view, and selects the occurrence in the editor that shows it."""
    passage, ruleset = occurrence.passage, section.ruleset
    span = occurrence.spans[0][0], occurrence.spans[-1][1]
    workspace.switch_to(document, section.index if section.kind == "ruleset" else None)
    if section.kind == "vocabulary":
        workspace.select_vocabulary(section.index)
    match passage.path:
        case ("flow",):
            workspace.reveal(Spot.FLOW_TEXT, span)
        case ("name",):
            workspace.reveal(Spot.RULES)
        case ("folders", str(folder)):
            workspace.select(None, folders={folder})
            workspace.reveal(Spot.RULES)
        case ("rules" | "conditions" as kind, int(index), field, *_):
            key: ItemKey = ("rule" if kind == "rules" else "condition", index)
            workspace.select(key)
            if passage.cell:
                workspace.reveal(Spot.CELL, passage.cell)
            elif passage.part:
                workspace.reveal(Spot.CLAUSE, (passage.part, span))
            else:
                workspace.reveal(Spot.SLOTS if field == "slots" else Spot.NAME)
        case ("terms" | "value_sets" as kind, int(index), *_):
            workspace.reveal(Spot.TERM, getattr(ruleset, kind)[index].name)
        case ("scenarios", int(index), *_):
            workspace.select_facts(index)
            workspace.reveal(Spot.SCENARIOS)
        case (str(kind), int(index), *rest):
            head = f"{_KINDS[kind]} {word_text(getattr(ruleset, kind)[index].name)}"
            line = passage.text[: span[1]].rpartition("\n")[2].lstrip()
            steps = (head,) if rest == ["name"] else (head, line, passage.text[slice(*span)])
            workspace.reveal(Spot.TEXT, (f"ruleset {quoted_text(ruleset.name)}", *steps))
        case _:
            workspace.reveal(Spot.TEXT, (f"ruleset {quoted_text(ruleset.name)}", f"this {word_text(passage.text)}"))
