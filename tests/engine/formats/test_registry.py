"""Each format is what its record says, and no other source spells its ending."""

import ast
import re
from dataclasses import replace
from typing import get_args

import pytest

from engine.formats import files
from engine.formats.files import read_bytes
from engine.formats.registry import (
    EDITABLE,
    FORMATS,
    READABLE,
    TARGETS,
    TextReader,
    XmlReader,
    format_by_path,
    format_read,
)
from engine.formats.saving import document_bytes
from engine.model.documents import Document, TargetName, Vocabulary
from engine.model.errors import CheckError
from tests.support import PROJECT

SAMPLES = (
    'ruleset "R"\n    this Order\nfact Order\n    Total: int\nrule "A"\n    if Total > 1\n    then Total = 1\n',
    'ruleset "R"\n    mode inference\nfact Order\n    document "D"\n    selector "/Order"\n    Total: int\n'
    'rule "A"\n    if Order.Total > 1\n    then Order.Total = 1\n',
    'ruleset "R"\nfact this\n    Total: int\n    Fee: int\ntable "A"\n    | if Total | then Fee |\n    | 1 | 2 |\n',
)
SCENARIO = 'scenario "S"\n    given {}\n'

# Facts and results have these endings too, so they are sought only where files are always rules.
SHARED_WITH_FACTS = (".xml", ".xlsx", ".xlsm", ".xls", ".xlsb", ".ods", ".csv", ".tsv")
ONLY_OF_RULES = ("engine/formats", "engine/repository", "engine/overwriting", "composer/document")
# Sample files have names, and Pygments reads the lexer's pattern from a package that lies below the formats.
NO_FORMAT_CHOICE = {"*.ruleset", *(each.name for each in (PROJECT / "resources" / "samples").iterdir())}
NO_FORMAT_CHOICE.add("A name that ends in .pdf or .html.")  # the help for a release report, which holds no rules


def each_of(formats):
    return pytest.mark.parametrize("format_", formats, ids=lambda each: each.name)


def written(format_, extra=""):
    """A small ruleset in the format, in whichever mode the format has."""
    for text in SAMPLES:
        try:
            return document_bytes(read_bytes((text + extra).encode(), "a"), format_.ending)
        except CheckError:
            continue
    raise AssertionError(f"{format_} holds no sample")


def _is_module(text):
    return re.fullmatch(r"pygments(\.\w+)+", text)


def spelled_endings(source, endings):
    """The strings of the code that hold one of the endings, unless as part of a module's name."""
    pattern = re.compile(rf"(?:{'|'.join(map(re.escape, endings))})\b(?!\.\w)")
    nodes = list(ast.walk(ast.parse(source)))
    docstrings = {id(each.value) for each in nodes if isinstance(each, ast.Expr)}
    texts = (each.value for each in nodes if isinstance(each, ast.Constant) and id(each) not in docstrings)
    found = (each for each in texts if isinstance(each, str) and pattern.search(each))
    return [each for each in found if each not in NO_FORMAT_CHOICE and not _is_module(each)]


@pytest.mark.slow
def test_only_the_registry_and_the_formats_own_packages_spell_an_ending():
    endings = [one for each in FORMATS for one in (each.ending, *each.other_endings)]
    own = [each for each in endings if each not in SHARED_WITH_FACTS]
    found = {}
    for path in (*PROJECT.glob("engine/**/*.py"), *PROJECT.glob("composer/**/*.py")):
        name = path.relative_to(PROJECT).as_posix()
        if not re.match(r"engine/formats/(registry\.py|\w+/)", name):
            found[name] = spelled_endings(path.read_text("utf-8"), endings if name.startswith(ONLY_OF_RULES) else own)
    assert len(found) > 100
    assert {name: texts for name, texts in found.items() if texts} == {}


@each_of(FORMATS)
def test_an_ending_and_a_name_belong_to_one_format(format_):
    assert format_by_path(f"A{format_.ending.upper()}") is format_
    assert [each.name for each in FORMATS].count(format_.name) == 1


@each_of(FORMATS)
def test_only_xml_has_a_place_for_the_tables_that_a_format_lacks(format_):
    assert format_.holds_tables or isinstance(format_.reader, XmlReader)


def test_a_ruleset_can_name_each_target_and_no_other():
    assert set(TARGETS) == set(get_args(TargetName))


@each_of(READABLE)
def test_a_file_is_known_by_its_content_whatever_its_name(format_):
    data = written(format_)
    document = read_bytes(data, "no ending")
    assert format_read(data, document) is format_
    assert [each.name for each in document.rulesets[0].rules] == ["A"]


def test_a_further_text_format_is_known_by_its_start(monkeypatch):
    claimed = Document()
    monkeypatch.setattr(files, "_TEXT_READERS", [*files._TEXT_READERS, TextReader(lambda _: claimed, "{")])
    assert read_bytes(b"\n {}", "a") is claimed
    assert read_bytes(SAMPLES[0].encode(), "a").rulesets[0].name == "R"


@each_of(EDITABLE)
def test_a_save_of_an_unedited_file_keeps_its_bytes(format_):
    data = written(format_) + b"\n\n"
    assert document_bytes(read_bytes(data, f"a{format_.ending}"), format_.ending, keep_drafts=True) == data


@each_of(READABLE)
def test_scenarios_come_back_from_just_the_formats_that_hold_them(format_):
    (ruleset,) = read_bytes(written(format_, SCENARIO), "a").rulesets
    assert bool(ruleset.scenarios) == format_.holds_scenarios


@each_of(READABLE)
def test_a_save_keeps_a_vocabulary_or_refuses_it(format_):
    document = replace(read_bytes(written(format_), "a"), vocabularies=(Vocabulary("Words"),))
    try:
        saved = read_bytes(document_bytes(document, format_.ending, keep_drafts=True), "a")
    except CheckError:
        saved = None
    assert [each.name for each in (saved or Document()).vocabularies] == ["Words"] * format_.holds_vocabularies
    assert (saved is not None) == format_.holds_vocabularies
