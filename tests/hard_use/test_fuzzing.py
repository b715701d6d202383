"""A short, seeded stretch of what `fuzzing` does for as long as it is asked to."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.execution.loading import RuleSource
from engine.facts.json_codec import parse_json
from engine.formats.files import read_bytes
from engine.language.syntax.cells import parse_result, parse_test
from engine.language.syntax.parser import parse_actions, parse_condition, parse_slots, parse_type
from engine.model.errors import FileError
from tests.hard_use import damage
from tests.hard_use.fuzzing import TARGETS, attempt, refusable

PIECES = st.sampled_from((*damage.SIGNS, *damage.WORDS, *damage.ODD_TEXTS, *damage.NUMBERS)) | st.text(max_size=3)


@pytest.mark.slow
@pytest.mark.parametrize("target", TARGETS, ids=lambda each: each.__name__)
def test_damaged_input_is_used_or_refused(target, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    accepted = [seed for seed in range(8) if attempt(target, seed)]
    assert accepted, "nothing got past the reader, so little was tried"


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(st.lists(PIECES, max_size=12).map(" ".join))
def test_any_text_is_parsed_or_refused(text):
    assert parse_condition(text).text == parse_actions(text).text == text
    for parse in (parse_test, parse_result, parse_type, parse_slots, parse_json):
        with refusable():
            parse(text)
    with refusable():
        read_bytes(f'ruleset "A"\n{text}'.encode(), "a.ruleset")


def test_a_schema_that_trips_up_its_reader_is_refused(tmp_path):
    baseless = '<simpleType name="Few"><restriction><maxInclusive value="9"/></restriction></simpleType>'
    (tmp_path / "a.xsd").write_text(f'<schema xmlns="http://www.w3.org/2001/XMLSchema">{baseless}</schema>')
    with pytest.raises(FileError, match="The schema cannot be read"):
        _ = RuleSource(schema=tmp_path / "a.xsd").types
