"""A document to a BRL file. If it was read from one, only what changed is written anew."""

from __future__ import annotations

from dataclasses import replace

from engine.facts.xml.declarations import with_xml_facts
from engine.formats.brl.bindings import with_standard_paths
from engine.formats.brl.origins import BrlFileOrigin, PolicyOrigin, VocabularyOrigin
from engine.formats.brl.policy_writing import PolicyWriter, Target
from engine.formats.brl.refusals import export_faults, save_faults, vocabulary_faults
from engine.formats.brl.spelling import BRL, named, tag
from engine.formats.brl.vocabularies import vocabulary_xml
from engine.formats.markup.editing import Child, Edit, Kept, claimed, markup_of
from engine.formats.markup.merging import merged
from engine.formats.markup.refusals import checker, storage_faults
from engine.formats.markup.writing import Layout, Unsayable, with_root, xml_text
from engine.model.documents import Document, RuleSet, Vocabulary
from engine.model.errors import CheckError, Diagnostic, Place
from engine.model.source import Source
from engine.model.types import Schema

_NEW_FILE = BrlFileOrigin(Source('<?xml version="1.0" encoding="utf-8"?>\n'))


def brl_file_bytes(document: Document, schema: Schema | None, keep_drafts: bool) -> bytes:
    """A save (`keep_drafts`) accepts rules that have errors. Like an export, it refuses what BRL cannot say."""
    file = document.origin if isinstance(document.origin, BrlFileOrigin) else _NEW_FILE
    source, root = file.source, file.root
    is_unedited = root and (document.rulesets, document.vocabularies) == (file.rulesets, file.vocabularies)
    # The notes of an earlier release may hold what BizTalk does not see.
    if is_unedited and "<!--rule-composer" not in source.text:
        return source.data
    checked = checker(schema, document.file)
    if schema is not None:  # a policy carries its own selectors and fields
        declared = (replace(each, facts=with_xml_facts(checked(each))) for each in document.rulesets)
        document = replace(document, rulesets=tuple(declared))
    olds = map(PolicyOrigin.as_read, document.rulesets)
    standard = (with_standard_paths(*each, document.vocabularies) for each in zip(document.rulesets, olds, strict=True))
    document = replace(document, rulesets=tuple(standard))
    namespaces = root.scope.namespaces if root else {"": BRL}
    target = Target(Layout.of(source, root, "  "), source.newline, namespaces, checked, keep_drafts, document.file)
    try:
        faults = [*storage_faults(document), *vocabulary_faults(document)]
        faults += (
            save_faults(document, checked) if keep_drafts else export_faults(document, checked, schema is not None)
        )
        if faults:
            raise CheckError(faults)
        return with_root(source, root, _root_text(document, file, target))
    except Unsayable as fault:
        raise CheckError([Diagnostic("export", str(fault), Place(document.file))]) from None


def _root_text(document: Document, file: BrlFileOrigin, target: Target) -> str:
    root = file.root
    old_vocabularies, old_policies = (named(root, each) if root else [] for each in ("vocabulary", "ruleset"))
    vocabulary_origins = claimed(document.vocabularies, VocabularyOrigin, old_vocabularies)
    policy_origins = claimed(document.rulesets, PolicyOrigin, old_policies)
    vocabularies = [_vocabulary(*each, target) for each in zip(document.vocabularies, vocabulary_origins, strict=True)]
    policies = [_policy(*each, target) for each in zip(document.rulesets, policy_origins, strict=True)]
    if root is None:
        return xml_text(target.layout.render(tag("brl", *map(markup_of, (*vocabularies, *policies)))))
    # Each kind takes turns in the places that it had, and what is left over goes last.
    waiting = {"vocabulary": iter(vocabularies), "ruleset": iter(policies)}
    old = sorted((*old_vocabularies, *old_policies), key=lambda each: each.start)
    children = [child for each in old if (child := next(waiting[each.name], None))]
    edit = Edit(root, target.layout)
    untouched = {each.start for each in root.children()} - {each.start for each in old}
    edit.set_children([*children, *waiting["vocabulary"], *waiting["ruleset"]], untouched)
    return xml_text(edit.text())


def _vocabulary(vocabulary: Vocabulary, origin: VocabularyOrigin | None, target: Target) -> Child:
    if origin is None:
        return vocabulary_xml(vocabulary)
    if vocabulary == origin.item:
        return Kept(origin.element, origin.element.source)
    return merged(origin.element, vocabulary_xml(origin.item), vocabulary_xml(vocabulary), target.layout)


def _policy(ruleset: RuleSet, origin: PolicyOrigin | None, target: Target) -> Child:
    if origin and ruleset == origin.item and not origin.skipped():
        return Kept(origin.element, origin.element.source)
    return PolicyWriter(ruleset, origin, target).element()
