"""Warns where a BRL policy no longer agrees with its vocabularies, or its file with what the window shows."""

from __future__ import annotations

from collections.abc import Iterator

from engine.formats.brl.elements import CONFIRMED
from engine.formats.brl.links import linked_constants, linked_vocabularies
from engine.formats.brl.origins import PolicyOrigin
from engine.formats.brl.terms import constant_of, term_links
from engine.formats.expansion.documents import expanded
from engine.formats.registry import RULESET
from engine.language.canonical import clause_trees
from engine.language.checking.rulesets import Checked
from engine.language.syntax.literals import literal_text
from engine.language.syntax.printer import Printer
from engine.language.terms import terms_by_key
from engine.model import syntax
from engine.model.documents import Document, ItemKey, Rule
from engine.model.errors import Diagnostic, Place

_SKIPPED = (
    "BizTalk skips this rule: the file holds it as `if 1 == 0`, and its text only in a comment. "
    "Saving the policy writes it out, and BizTalk then runs it as it runs here. "
    f"If BRL cannot say it, rewrite it or save as {RULESET.noun}."
)
_OUTDATED = "The file holds what this rule's terms meant when it was saved, and BizTalk runs that. Save it again."


def policy_warnings(checked: Checked, *, is_as_read: bool = True) -> list[Diagnostic]:
    """Warnings of outdated constants and skipped rules. `is_as_read` if nothing was edited or saved since reading."""
    return [*_outdated_constants(checked), *(_unlike_the_file(checked) if is_as_read else ())]


def _origins(document: Document) -> list[PolicyOrigin]:
    return [each.origin for each in document.rulesets if isinstance(each.origin, PolicyOrigin)]


def has_skipped_rules(document: Document) -> bool:
    return any(each.skipped() for each in _origins(document))


def revived_rules(old: Document, new: Document) -> list[str]:
    """The rules that BizTalk skips in one file and runs in another. Both are as they were read."""
    skipped = {rule.name for each in _origins(old) for rule in each.skipped()}
    return [rule.name for each in _origins(new) for rule in each.item.rules if rule.active and rule.name in skipped]


def _outdated_constants(checked: Checked) -> Iterator[Diagnostic]:
    ruleset = checked.ruleset
    definitions = {f"{each.id} {one.id}".lower(): one for each in ruleset.shared for one in each.definitions}
    terms, printer = terms_by_key(ruleset), Printer(ruleset)
    uses = {link.lower(): syntax.TermUse(terms[key].words) for key, (link, _) in term_links(ruleset).items()}
    for index, rule in enumerate(ruleset.rules if definitions else ()):
        for literal, link in linked_constants(rule):
            definition = definitions.get(link.lower())
            if definition and (value := constant_of(definition)) and value.value != literal.value:
                part = next(
                    name for name, each in rule.clauses.items() if id(literal) in map(id, syntax.walk(*each.nodes))
                )
                place, span = checked.places.of(rule, part, literal)
                old, new = literal_text(literal), literal_text(value)
                message = f"“{definition.name}” is now {new} in its vocabulary, but this rule still runs with {old}."
                fix = printer.node(uses.get(link.lower(), value))
                yield Diagnostic("outdated-constant", message, place, "warning", ("rule", index), span, replacement=fix)


def _unlike_the_file(checked: Checked) -> Iterator[Diagnostic]:
    ruleset, origin = checked.ruleset, checked.ruleset.origin
    if not isinstance(origin, PolicyOrigin):
        return
    skipped = {each.name for each in origin.skipped()}
    if not (skipped or ruleset.shared):
        return
    stored = {each.name: each for each in origin.item.rules}
    written = expanded(checked).written
    faulty = {each.item for each in checked.errors}

    def is_outdated(rule: Rule) -> bool:
        return rule.name in stored and clause_trees(rule) != clause_trees(stored[rule.name])

    for index, rule in enumerate(ruleset.rules):
        key: ItemKey = "rule", index
        plain, place = written.get(key, ()), Place(checked.places.file, rule.line, rule=rule.name)
        if any(each.name in skipped for each in plain or [rule]):
            yield Diagnostic("skipped", _SKIPPED, place, "warning", key)
        elif key not in faulty and any(map(is_outdated, plain)):
            yield Diagnostic("outdated-file", _OUTDATED, place, "warning", key)


def missing_vocabularies(checked: Checked) -> Iterator[Diagnostic]:
    """Names each vocabulary that a policy links to and that was not found. A link holds its id, and not its name."""
    known = {each.id.lower() for each in checked.ruleset.shared} | {
        each.partition(" ")[0] for each in CONFIRMED.values()
    }
    for missing in (each for each in linked_vocabularies(checked.ruleset) if each not in known):
        message = (
            f"The vocabulary with the id {missing} was not found, so the rules run but lack its wording. "
            "Export it from Microsoft's composer, put the file in this policy's folder, and open the policy again."
        )
        yield Diagnostic("missing-vocabulary", message, Place(checked.places.file, checked.ruleset.line), "warning")
