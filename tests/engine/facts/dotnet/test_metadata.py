"""Types from assemblies: what is read, what is kept, what wakes what, and what can no longer be exported."""

import random
import shutil
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest

import engine
from engine.facts.dotnet.keeping import likely_classes, with_assembly_types
from engine.facts.dotnet.metadata import read_assembly
from engine.formats.files import read_bytes
from engine.formats.saving import document_bytes, ruleset_text
from engine.formats.wf.dotnet_classes import types_sentence
from engine.language.checking.rulesets import check
from engine.model.documents import Document
from engine.model.errors import CheckError, FileError, RuleError
from engine.repository.repository import Repository
from tests.dotnet import compiled

SOURCE = (Path(__file__).parents[3] / "data/dotnet/Shop.cs").read_text()


def rules(*pairs):
    body = "".join(f'rule "r{at}"\n    if {test}\n    then {action}\n' for at, (test, action) in enumerate(pairs))
    return read_bytes(f'format 2\nruleset "R"\n{body}'.encode(), "r.ruleset")


def kept(document, source=SOURCE):
    return Document((with_assembly_types(document.rulesets[0], compiled(source), "Shop.Order").declared,))


@pytest.fixture(params=["kept", "named"])
def export(request):
    if request.param == "kept":
        return lambda document: document_bytes(kept(document), ".rules")
    return lambda document: document_bytes(document, ".rules", schema=read_assembly(compiled(SOURCE), "Order"))


def test_the_types_are_kept_readably_in_both_formats():
    document = kept(rules(("count > Limits.Most", "Step = 1")))
    assert {each.strip() for each in ruleset_text(document).splitlines()} >= {
        "fact Order extends Sale",
        "enum Tier: Basic, Gold = 200",
        "count: int field private",
        'Level: int reads "Total"',
        "Boxed: BoxOfInt32 field",
        'clr "Shop.Order+Note"',
        'method Refresh() writes "Total"',
        'method Touch(line: Line) writes parameter "line/Price"',
        "method Add(count: int, params tags: string[])",
        "method Split(out rest: int, ref sum: decimal)",
        "indexer(key: string): int readonly",
        "static field Rate: decimal = 0.25 readonly",
        "implements IPriced",
    }
    for ending in (".ruleset", ".rules"):
        again = read_bytes(document_bytes(document, ending), f"r{ending}").rulesets[0]
        assert {*again.facts} >= {*document.rulesets[0].facts}
        assert not check(again, None).errors
        assert kept(Document((again,))).rulesets[0].facts == document.rulesets[0].facts


@pytest.mark.parametrize(
    "action",
    ["Totl = 1", 'Add("x")', "Touch(1)", "Split(Step, Total)", "secret = 1", "First.hidden = 1", "Fixed = 2", "Any()"],
)
def test_what_wf_would_refuse_is_not_exported(export, action):
    with pytest.raises(CheckError):
        export(rules(("true", action)))


SOUND = [
    ("count > shared and Tier == Shop.Tier.Gold", 'Add(First)\n         Add(1, "a", "b")\n         Add(2)'),
    ('this["a"] == Boxed.Item', "Split(out Step, ref Total)\n         Step = Twice(Limits.Most)"),
]


def test_members_are_exported_as_what_they_are(export):
    data = export(rules(*SOUND))
    assert b'FieldName="count"' in data
    assert b'FieldName="Step"' in data
    assert b'PropertyName="Total"' in data


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [(b"Seen", b"Step", "Step is a field of its class"), (b"Seen", b"Sean", "no member named Sean")],
)
def test_the_xml_of_an_imported_file_is_judged_too(export, old, new, cause):
    data = document_bytes(rules(("Seen > 1", "Halt")), ".rules")
    bare = b"".join(each.partition(b"-->")[2] or each for each in data.split(b"<!--"))
    with pytest.raises(CheckError, match=cause):
        export(read_bytes(bare.replace(old, new), "r.rules"))


def test_constants_have_their_values():
    document = kept(rules(('Limits.Zone == "E\\"U"', "Total = Limits.Rate * Limits.Most")))
    assert str(engine.load(document).run({}).facts["Total"]) == "1.25"


# What a rule reads, what a later one does, and whether Microsoft's engine then evaluates the first again.
WAKING = [
    ("Total > 9", "Reprice()", True),
    ("Total > 9", "Refresh()", True),
    ("Total > 9", "Add(1)", False),
    ("First.Price > 9", "Touch(First)", True),
    ("Level > 9", "Total = 1", True),
    ("Level > 9", "Level = 1", False),
    ("Seen > 9", "Mark = 1", True),
    ("Seen > 9", "Step = Mark", True),
    ("Mark > 9", "Mark = 1", False),
    ("count > 9", "count = 1", True),
]


@pytest.mark.parametrize(("test", "action", "wakes"), WAKING)
def test_attributes_wake_rules_as_in_wf(test, action, wakes):
    from engine.language.dependencies import Readers, UsageFinder

    checked = check(kept(rules((test, action))).rulesets[0], None)
    condition, act = map(UsageFinder().of, checked.all_nodes)
    assert any(map(Readers([condition.reads]).woken_by, act.writes)) == wakes


def test_a_base_beside_the_assembly_is_read_and_a_missing_one_is_named(tmp_path):
    base = compiled("namespace Core { public class Sale { public int Id; } }", "Core")
    path = Path(shutil.copy(compiled("public class Order : Core.Sale { }", "Shop", (base,)), tmp_path))
    lacking = read_assembly(path, "Order")
    assert lacking.root.is_open
    assert "Shop.dll needs Core.dll" in lacking.notices[0]
    shutil.copy(base, tmp_path)
    whole = read_assembly(path, "Order")
    assert (whole.root.is_open, [*whole.root.members], whole.notices) == (False, ["Id"], ())


def test_a_newer_assembly_wins_over_what_was_kept():
    document, newer = kept(rules(("Days > 1", "Step = 1"))), SOURCE.replace("Days", "Weeks")
    named = check(document.rulesets[0], read_assembly(compiled(newer), "Order"))
    for checked in (named, check(kept(document, newer).rulesets[0], None)):
        assert "no member named Days" in checked.errors[0].message


def test_the_class_that_fits_the_rules_comes_first():
    classes = likely_classes(rules(("Total > 1", "Step = 1")).rulesets[0], compiled(SOURCE))
    assert next(iter(classes.items())) == ("Shop.Order", ["Step", "Total"])


@pytest.mark.parametrize("data", [b"", b"text" * 99, b"MZ" + bytes(999)])
def test_a_file_that_is_no_assembly_is_named(tmp_path, data):
    (tmp_path / "x.dll").write_bytes(data)
    with pytest.raises(FileError, match=r"x\.dll.*not a \.NET assembly"):
        read_assembly(tmp_path / "x.dll")


def test_damage_gives_types_or_a_clear_error(tmp_path):
    chance, whole, read = random.Random(1), compiled(SOURCE).read_bytes(), 0
    for _ in range(150):
        data = bytearray(whole)
        for _ in range(8):
            data[chance.randrange(len(data))] = chance.randrange(256)
        (tmp_path / "x.dll").write_bytes(data)
        with suppress(FileError):
            read += bool(read_assembly(tmp_path / "x.dll", "Order").root)
    assert 0 < read < 150


def test_kept_types_run_with_the_real_code():
    pytest.importorskip("pythonnet")
    document = kept(rules(("Seen > 1", "Step = Twice(Seen) + Fixed")))
    loaded = engine.load(document, host=f"{compiled(SOURCE)}:Shop.Order")
    assert loaded.run({"Seen": 2}).facts["Step"] == 5


def test_an_imported_file_takes_the_types_of_its_assembly():
    data = document_bytes(kept(rules(*SOUND)), ".rules")
    imported = read_bytes(b"".join(each.partition(b"-->")[2] or each for each in data.split(b"<!--")), "r.rules")
    assert not any(each.assembly for each in imported.rulesets[0].facts)
    saved = document_bytes(replace(imported, rulesets=kept(imported).rulesets), ".rules")
    checked = check(read_bytes(saved, "r.rules").rulesets[0], None)
    assert (checked.root.assembly, checked.root.is_open, [*checked.errors]) == ("Shop.dll", False, [])


def workflow(members):
    """An assembly whose root extends a WF activity, by way of a class of its own."""
    activity = "namespace System.Workflow.Activities { public class SequentialWorkflowActivity { } }"
    base = "public class Sale : System.Workflow.Activities.SequentialWorkflowActivity { }"
    source = f"namespace Shop {{ {base} public class Order : Sale {{ {members} }} }}"
    return compiled(source, "Shop", (compiled(activity, "System.Workflow.Activities"),))


@pytest.mark.parametrize("is_kept", [True, False])
def test_a_workflow_has_its_own_names_and_an_activitys_but_no_others(is_kept):
    path = workflow("int total; public void Send() { }")

    def export(test, action):
        document = rules((test, action))
        if is_kept:
            ruleset, notices = with_assembly_types(document.rulesets[0], path, "Order")
            assert not notices
            document = read_bytes(ruleset_text(Document((ruleset,))).encode(), "r.ruleset")
        return document_bytes(document, ".rules", schema=None if is_kept else read_assembly(path, "Order"))

    assert b'PropertyName="QualifiedName"' in export('QualifiedName == "a" and total > 1', 'TrackData("x")')
    for action, name in (("totl = 1", "totl"), ("Sned()", "Sned"), ("total = Other.Count", "Other")):
        with pytest.raises(CheckError, match=name):
            export("true", action)


def test_a_workflow_that_loses_a_member_breaks_the_imported_rule_that_uses_it():
    old, _ = with_assembly_types(rules(("total > 1", "Halt")).rulesets[0], workflow("int total;"), "Order")
    data = document_bytes(Document((old,)), ".rules")
    bare = read_bytes(b"".join(each.partition(b"-->")[2] or each for each in data.split(b"<!--")), "r.rules")
    for ruleset in (old, bare.rulesets[0]):
        new, _ = with_assembly_types(ruleset, workflow("int sum;"), "Order")
        assert "no member named total" in check(new, None).errors[0].message


def test_a_workflow_says_where_its_code_can_run():
    pytest.importorskip("pythonnet")
    with pytest.raises(RuleError, match=r"only \.NET Framework on Windows"):
        engine.load(rules(("total > 1", "Halt")), host=f"{workflow('int total;')}:Order").run({"total": 2})


def test_an_assemblys_method_is_not_called_a_stand_in():
    assert "Refresh(): a method of the assembly" in types_sentence(kept(rules(("true", "Refresh()"))).rulesets, None)


def test_a_draft_keeps_the_methods_of_an_assembly(tmp_path):
    repository = Repository(str(tmp_path / "rules.db"))
    (version,) = repository.add(rules(*SOUND), schema=read_assembly(compiled(SOURCE), "Order"))
    content = repository.open(version.address)
    assert not check(content.section, content.schema).errors
    assert b'FieldName="count"' in content.file_bytes(".rules")
    alone = read_bytes(content.file_bytes(".ruleset", together=True), "r.ruleset").rulesets[0]
    assert not check(alone, None).errors


POLICY = """format 2
ruleset "P"
    mode inference
    target brl
fact Order external
    clr "Shop.Order, Shop, Version=1.0.0.0"
    instances 3
rule "a"
    if Order.Total > 100m
    then Order.Total = Order.Total + Order.Fee(2)
"""
ORDER = """namespace Shop { public class Unused { } public class Buyer { }
    public class Order { public decimal Total { get; set; } public Buyer By { get; set; } public int Step;
        public decimal Fee(int n) { return n; } public static int Twice(int n) { return 2 * n; } } }"""


def test_a_policy_keeps_the_types_of_its_classes_and_its_bindings():
    policy = read_bytes(document_bytes(read_bytes(POLICY.encode(), "p.ruleset"), ".xml"), "p.xml")
    typed, _ = with_assembly_types(policy.rulesets[0], compiled(ORDER), None)
    data = document_bytes(replace(policy, rulesets=(typed,)), ".xml")
    assert data.count(b"<class ") == 1
    again = read_bytes(data, "p.xml").rulesets[0]
    order = next(each for each in again.facts if each.name == "Order")
    assert (order.clr, order.instances, order.assembly) == ("Shop.Order, Shop, Version=1.0.0.0", 3, "Shop.dll")
    assert {each.name for each in again.facts} == {"Order", "Buyer"}
    checked = check(again, None)
    assert ([*checked.errors], [*checked.fact_types]) == ([], ["Order"])
    text = ruleset_text(Document((again,)))
    document_bytes(read_bytes(text.replace("Fee(2)", "Twice(2)").encode(), "p.ruleset"), ".xml")
    for slip in ("Fe(2)", 'Fee("a")', "Totl", "Step"):
        with pytest.raises(CheckError):
            document_bytes(read_bytes(text.replace("Fee(2)", slip).encode(), "p.ruleset"), ".xml")


def test_a_slip_for_a_property_is_not_taken_for_the_field_behind_it():
    source = "namespace Shop { public class Order { int total; public int Total { get; set; } } }"
    assert "Did you mean Total?" in check(kept(rules(("Totl > 1", "Halt")), source).rulesets[0], None).errors[0].message


@pytest.mark.parametrize(("name", "root"), [("Order", None), ("Order", "Order"), ("Purchase", None)])
def test_a_policys_export_keeps_the_methods_of_an_assembly(tmp_path, name, root):
    text = POLICY.replace(" Order", f" {name}")
    repository = Repository(str(tmp_path / "rules.db"))
    (version,) = repository.add(read_bytes(text.encode(), "p.ruleset"), schema=read_assembly(compiled(ORDER), root))
    data = repository.open(version.address).file_bytes(".ruleset", together=True)
    checked = check(read_bytes(data, "p.ruleset").rulesets[0], None)
    assert ([*checked.errors], [*checked.fact_types], checked.ruleset.this) == ([], [name], "")
    assert check(read_bytes(data.replace(b"Fee(2)", b'Fee("a")'), "p.ruleset").rulesets[0], None).errors
