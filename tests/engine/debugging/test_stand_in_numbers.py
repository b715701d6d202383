from dataclasses import replace

import pytest

from engine.debugging.recording.recorders import record
from engine.formats.files import read_bytes
from engine.formats.saving import document_bytes
from engine.language.checking.rulesets import check
from engine.model.documents import Scenario
from tests.support import document, rule


def imported(call, *answers):
    exported = document_bytes(document(rule("true", f"Half = {call} / 2"), "target rules"), ".rules", keep_drafts=True)
    ruleset = read_bytes(exported, "half.rules").rulesets[0]
    return check(replace(ruleset, scenarios=tuple(Scenario("S", answers=(each,)) for each in answers)))


def test_the_question_about_a_missing_methods_number_asks_for_a_stand_in():
    assert "like 7.0" in imported("this.Score()").errors[0].message


@pytest.mark.parametrize(("written", "half"), [(["7"], "3"), (["7.0"], "3.5"), (["7", "2.5"], "3.5")])
def test_how_the_answers_are_written_settles_it(written, half):
    answers = [("Score", each) for each in written]
    timeline = record(imported("this.Score()", *answers), {"Half": 0}, answers=answers[:1])
    assert str(timeline.facts_at(1)["Half"]) == half


@pytest.mark.parametrize("call", ["Math.Round(this.Score(), 1)", "Math.Floor(this.Score() * 1)"])
def test_a_whole_answer_is_a_fraction_where_only_that_compiles(call):
    assert not imported(call, ("Score", "7")).errors
