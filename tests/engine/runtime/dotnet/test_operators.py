"""The operators of an assembly's classes. The results are those of Microsoft's engine, on Mono 6.8."""

import pytest

import engine
from engine.debugging.explaining.why import outline
from engine.debugging.explaining.why_not import why_rule
from engine.debugging.recording.recorders import record
from engine.model.errors import CheckError, RunError
from tests.dotnet import compiled

SOURCE = """
public class Code {
    public string Text;
    public static bool operator ==(Code a, Code b) { return (a?.Text ?? "") == (b?.Text ?? ""); }
    public static bool operator !=(Code a, Code b) { return !(a == b); }
}
public class Zip : Code { }
public struct Cash {
    public int Cents;
    public static bool operator ==(Cash a, Cash b) { return a.Cents == b.Cents; }
    public static bool operator !=(Cash a, Cash b) { return !(a == b); }
}
public class Weight { public int Grams; public static implicit operator int(Weight a) { return a.Grams; } }
public class Part { }
public class Pair {
    public Code A = new Code { Text = "x" }, Blank = new Code(), None; public Zip B = new Zip { Text = "x" };
    public Cash Zero, Nought; public Cash? Unset, Set = new Cash();
    public Weight Light = new Weight(), Same = new Weight(); public Part One = new Part(), Other = new Part();
    public bool Result;
}
"""
RESULTS = {
    "A == B": True,
    "B != A": False,
    "A == Blank": False,
    "None == Blank": True,
    "Blank == null": True,
    "null == A": False,
    "Zero == Nought": True,
    "Set == Zero": True,
    "Set == null": False,
    "Unset == Zero": False,
    "Unset == null": True,
    "One == Other": False,
    "Light == null": False,
}


def loaded(tmp_path, tests, way):
    rules = (f'rule "{each}"\n    if {each}\n    then Result = true\n' for each in tests)
    (tmp_path / "a.ruleset").write_text('ruleset "A"\n    mode sequential\n' + "".join(rules))
    return engine.load(tmp_path / "a.ruleset", **{way: f"{compiled(SOURCE, 'Pairs')}:Pair"})


def test_equality_is_the_classes_own(tmp_path):
    pytest.importorskip("pythonnet")
    rules, results = loaded(tmp_path, RESULTS, "host"), {}
    rules.run({}, tracking=results.__setitem__)
    assert results == RESULTS
    timeline = record(rules.checked, {})
    assert {step.name: step.result for step in timeline.steps} == RESULTS
    assert "Blank" in "\n".join(outline(why_rule(timeline, 2), 3))


def test_without_the_code_only_a_test_for_null_is_answered(tmp_path):
    assert loaded(tmp_path, ["A != null"], "schema").run({"A": {}}).facts["Result"]
    with pytest.raises(RunError, match=r"This operator is \.NET code"):
        loaded(tmp_path, ["A == B"], "schema").run({"A": {"Text": "x"}, "B": {"Text": "x"}})


def test_a_comparison_by_a_conversion_is_refused(tmp_path):
    with pytest.raises(CheckError, match="what Weight converts to"):
        loaded(tmp_path, ["Light == Same"], "schema")
