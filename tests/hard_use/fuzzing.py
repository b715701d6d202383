"""Feeds damaged input to every reader, and uses whatever is accepted. Only a RuleError may come out.

python -m tests.hard_use.fuzzing SECONDS [FIRST_SEED] [TARGET...] prints each kind of crash once.
"""

import io
import json
import os
import random
import shutil
import signal
import sys
import tempfile
import time
import traceback
from contextlib import contextmanager, redirect_stdout
from dataclasses import replace
from functools import cache
from hashlib import sha256
from importlib.resources import files
from itertools import count, islice
from pathlib import Path
from unittest.mock import patch

import engine
from engine.analysis.behaviour import compare_behaviour
from engine.analysis.checks.running import find_faults
from engine.analysis.comparison import compare
from engine.assistance import completion, condition_builder, quick_fixes, symbols
from engine.assistance.search import passages
from engine.assistance.snippets import Snippet
from engine.debugging.explaining.why import outline
from engine.debugging.explaining.why_not import why_rule
from engine.debugging.recording.recorders import record
from engine.debugging.traces import read_trace, write_trace
from engine.execution.loading import RuleSource, rules_for
from engine.facts.blank import blank_facts, blank_working_memory
from engine.facts.files import read_records
from engine.facts.json_codec import json_text
from engine.facts.proposing import propose
from engine.facts.validation import validated
from engine.formats.files import read_bytes
from engine.formats.saving import document_bytes, ruleset_text
from engine.language.checking.rulesets import check
from engine.model.documents import Document
from engine.model.errors import RuleError, RunError
from engine.scenarios.given import given_facts
from tests import support
from tests.engine.assistance.shop import LOANS, SHOP
from tests.hard_use import damage, expressions

SAMPLES = files("resources") / "samples"
_TEXTS = ("order-pricing", "loan-decision", "parcel-packing", "purchase-orders", "chaining")
_XSD = b"""<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema" targetNamespace="urn:a" xmlns="urn:a">
<xs:simpleType name="Tier"><xs:restriction base="xs:string">
<xs:enumeration value="Gold"/></xs:restriction></xs:simpleType>
<xs:simpleType name="Few"><xs:restriction base="xs:int"><xs:maxInclusive value="9"/></xs:restriction></xs:simpleType>
<xs:simpleType name="Either"><xs:union memberTypes="Few xs:date"/></xs:simpleType>
<xs:complexType name="Line"><xs:choice><xs:element name="Part" type="Line" minOccurs="0"/><xs:any namespace="##other"/>
</xs:choice><xs:attribute name="sku" type="Either" use="required"/></xs:complexType>
<xs:element name="Price"><xs:complexType><xs:simpleContent><xs:extension base="xs:decimal">
<xs:attribute name="in" type="Tier" default="Gold"/></xs:extension></xs:simpleContent></xs:complexType></xs:element>
<xs:element name="Order"><xs:complexType><xs:sequence><xs:element ref="Price"/>
<xs:element name="Line" type="Line" maxOccurs="unbounded" nillable="true"/></xs:sequence></xs:complexType></xs:element>
</xs:schema>"""
_SCHEMA = """{"title": "Order", "type": "object", "required": ["Id"], "properties": {
"Id": {"type": "integer", "format": "int32", "default": 1}, "Level": {"enum": ["Basic", "Gold"], "title": "Tier"},
"Lines": {"type": "array", "items": {"$ref": "#/$defs/Line"}}, "Placed": {"type": ["string", "null"], "format": "date"},
"Rates": {"type": "object", "additionalProperties": {"type": "number", "x-clr-type": "System.Double"}},
"Best": {"anyOf": [{"$ref": "#/$defs/Line"}, {"type": "null"}]}},
"$defs": {"Base": {"properties": {"Kind": {"const": 1}}},
"Line": {"allOf": [{"$ref": "#/$defs/Base"}, {"properties": {"Next": {"$ref": "#"}}}], "description": "A line"}}}"""
_CSV = """Level,Region,Coupon,Placed,Total,Review,Best.Sku,Best.Total,Lines
Gold,EU,,2024-05-01,"1,250.50",yes,A,5%,[]
Basic,"U""S",WINTER,31/01/2024 16:23,(3),0,B,€2,"[{""Sku"": ""A"", ""Total"": 1}]"
"""


@contextmanager
def refusable():
    try:
        yield
    except RuleError as error:
        if isinstance(error, RunError) and not isinstance(error.__cause__, RuleError | None):
            raise error.__cause__ from None  # a run takes any such error for a host's, and here is no host
        assert error.kind != "Internal", error
        assert str(error)


@cache
def _texts():
    return [SHOP, LOANS, *((SAMPLES / f"{each}.ruleset").read_text("utf-8") for each in _TEXTS)]


@cache
def _checked(number):
    return check(read_bytes(_texts()[number].encode(), "a.ruleset").rulesets[0])


@cache
def _workbook(number):
    return document_bytes(read_bytes(_texts()[number].encode(), "a.ruleset"), ".xlsx")


@cache
def _imported(folder, sample):
    """With other people's small files, where those are at hand."""
    paths = sorted(each for each in (support.CORPUS / folder).rglob("*") if each.suffix in (".rules", ".xml"))
    found = [each.read_bytes() for each in paths if each.stat().st_size < 30_000] if __name__ == "__main__" else []
    return [(SAMPLES / sample).read_bytes(), *(each for each in found if each.rstrip().endswith(b">"))]


def _open_and_use(chance, data, name):
    document = read_bytes(data, name)
    text = ruleset_text(document)
    assert ruleset_text(read_bytes(text.encode("utf-8", "backslashreplace") or b"#", "a.ruleset")) == (text or "#")
    if not name.endswith(".xlsx"):
        assert document_bytes(document, Path(name).suffix, keep_drafts=True) == data
    ending, keeps_drafts = chance.choice((".rules", ".xml") * 3 + (".html", ".xlsx")), chance.random() < 0.5
    saved = None
    with refusable():
        saved = document_bytes(document, ending, keep_drafts=keeps_drafts)
    if saved and ending != ".html" and document.rulesets:
        try:
            compare(document, read_bytes(saved, f"saved{ending}"))
        except RuleError as error:
            raise AssertionError(f"What was saved as {ending} does not open: {error}") from None
    for ruleset in document.rulesets[:2]:
        _use(chance, check(replace(ruleset, limit=min(ruleset.limit or 2000, 2000))))


def _use(chance, checked):
    if chance.random() < 0.15:
        find_faults(checked)
    if chance.random() < 0.05:
        compare_behaviour([_checked(chance.randrange(len(_texts())))], [checked])
    with refusable():
        if checked.ruleset.scenarios:
            facts = given_facts(checked, chance.choice(checked.ruleset.scenarios), None)
        elif checked.scope.has_working_memory:
            facts = blank_working_memory(checked.fact_types)
        else:
            facts = blank_facts(checked.root)
        _run(chance, checked, facts)


def _run(chance, checked, facts):
    rules = rules_for(checked)
    timeline = None
    with refusable():
        timeline = record(checked, facts)
        _explain(chance, timeline)
    try:
        json_text(rules.plain(rules.run(rules.conformed(facts)).facts))
    except RunError as error:
        assert timeline is None or (timeline.error and timeline.error.kind == error.kind), "only a plain run fails"
        raise
    assert timeline and not timeline.error, "only a recorded run fails"


def _explain(chance, timeline):
    if rules := timeline.checked.ruleset.rules:
        list(outline(why_rule(timeline, chance.randrange(len(rules)), None), 4))


def ruleset_files(chance):
    _open_and_use(chance, damage.encoded(chance, damage.text(chance, chance.choice(_texts()))), "a.ruleset")


def rules_files(chance):
    _open_and_use(chance, damage.xml(chance, chance.choice(_imported("wf", "expense-claims.rules"))), "a.rules")


def brl_files(chance):
    _open_and_use(chance, damage.xml(chance, chance.choice(_imported("brl", "product-returns.xml"))), "a.xml")


def workbooks(chance):
    _open_and_use(chance, damage.workbook(chance, _workbook(chance.choice((0, 2)))), "a.xlsx")


def rule_text(chance):
    condition, action = expressions.expression(chance, "bool", 1), expressions.action(chance)
    body = support.rule(
        chance.choice(("true", condition)), chance.choice((action, action, damage.text(chance, action)))
    )
    text = f'ruleset "A"\n    mode sequential\n{expressions.FACT}\n{body}scenario "S"\n    given {{}}\n'
    _open_and_use(chance, text.encode(), "a.ruleset")


def library_calls(chance):
    """Only run, which leaves time for far more of them."""
    rules = support.load(expressions.FACT + support.rule("true", expressions.action(chance)), "mode sequential")
    json_text(rules.plain(rules.run({}).facts))


def cells(chance):
    def cell(type_, forms):
        text = chance.choice(forms).format(*(chance.choice(expressions.LEAVES[type_]) for _ in "ab"))
        return damage.text(chance, text) if chance.random() < 0.15 else text

    tested, set_ = (chance.choice(("int", "integer", "decimal", "decimal?", "string", "datetime")) for _ in "ab")
    tests = ("-", "{}", "null", "< {}", "{}, {}", "not({}, {})", "[{}..{})", "!= {}")
    rows = "".join(f"    | {cell(tested, tests)} | {cell(set_, ('{}', '{}', ''))} |\n" for _ in range(2))
    heading = f"    | if {expressions.LEAVES[tested][0]} | then {expressions.LEAVES[set_][0]} |\n"
    table = f'table "T"\n    once\n    hit {chance.choice(("first", "unique", "all"))}\n{heading}{rows}'
    _open_and_use(chance, f'ruleset "A"\n{expressions.FACT}\n{table}'.encode(), "a.ruleset")


def assistance(chance):
    checked = _checked(chance.randrange(len(_texts())))
    passage = chance.choice([each for each in passages(checked.ruleset, bool) if each.kind in _ASSISTED])
    text = damage.text(chance, chance.choice((passage.text, passage.text, expressions.action(chance))))
    snippet = Snippet(checked, text, passage.kind, passage.variables)
    for position in (len(text), chance.randrange(len(text) + 1), chance.randrange(len(text) + 1)):
        completion.completions(snippet, position)
        completion.insertion(snippet, position, "Total")
        symbols.meaning_at(snippet, position)
        completion.signature_at(snippet, position)
    for fault in quick_fixes.check_snippet(snippet):
        quick_fixes.quick_fixes(snippet, fault)
    if passage.kind == "condition":
        condition_builder.condition_text(
            condition_builder.read_group(snippet, condition_builder.field_choices(snippet)), text
        )


_ASSISTED = ("condition", "actions", "cell", "type")


def json_facts(chance):
    checked = _checked(chance.choice((0, 1, 2, 3, 4, 5)))
    given = damage.json_text(chance, chance.choice(checked.ruleset.scenarios).given)
    _run_file(chance, checked, "facts.json", damage.encoded(chance, given))


def csv_facts(chance):
    _run_file(chance, _checked(0), "facts.csv", damage.encoded(chance, damage.text(chance, _CSV)))


def xml_facts(chance):
    checked = _checked(5)
    data = damage.xml(chance, json.loads(checked.ruleset.scenarios[0].given)["PurchaseOrder"].encode())
    _propose("facts.xml", data)
    _run(chance, checked, {"PurchaseOrder": data.decode("utf-8", "replace")})


def _run_file(chance, checked, name, data):
    _propose(name, data)
    for each in islice(read_records(name, checked.root), 3):
        with refusable():
            _run(chance, checked, each.facts(checked.root))


def _propose(name, data):
    Path(name).write_bytes(data)
    with refusable():
        ruleset = propose(Path(name)).ruleset
        check(read_bytes(document_bytes(Document((ruleset,)), ".ruleset"), "a.ruleset").rulesets[0])


def json_schemas(chance):
    _propose("schema.json", damage.encoded(chance, damage.json_text(chance, _SCHEMA)))
    checked = support.checked(
        support.rule("Id > 0 and Best != null", "Id = Lines.Count"), "", RuleSource(schema="schema.json").types
    )
    validated(blank_facts(checked.root), checked.root)
    _use(chance, checked)


def xml_schemas(chance):
    _propose("schema.xsd", damage.xml(chance, _XSD))


def traces(chance):
    checked = _checked(chance.choice((0, 2, 3, 5)))
    write_trace(record(checked, given_facts(checked, checked.ruleset.scenarios[0], None)), "a.trace")
    heading, body = Path("a.trace").read_text("utf-8").split("\n", 1)
    if chance.random() < 0.3:
        heading = damage.json_text(chance, heading)
    else:  # with a checksum that fits, or nothing behind it would be tried
        body = damage.json_text(chance, body).strip()
        heading = json.dumps(json.loads(heading) | {"checksum": sha256(body.encode()).hexdigest()})
    Path("a.trace").write_bytes(damage.encoded(chance, f"{heading}\n{body}"))
    read_trace("a.trace", checked)


def flows(chance):
    shutil.copyfile(SAMPLES / "loan-decision.ruleset", "loan-decision.ruleset")
    sound = chance.choice(_flows())
    Path("flow.json").write_bytes(damage.encoded(chance, damage.json_text(chance, sound)))
    with patch("socket.getaddrinfo", side_effect=SystemExit("A simulated flow reached for the network.")):
        engine.load_flow("flow.json").run(simulate=True, repository="repository.db")


@cache
def _flows():
    paths = sorted((support.CORPUS / "flows").rglob("*.json")) if __name__ == "__main__" else []
    found = [each.read_text("utf-8-sig") for each in paths if each.stat().st_size < 15_000]
    return [(SAMPLES / "loan-flow.json").read_text("utf-8")] * (1 + len(found) // 3) + found


TARGETS = (
    *(rule_text, library_calls, cells, assistance, ruleset_files, rules_files, brl_files, workbooks),
    *(json_facts, csv_facts, xml_facts, json_schemas, xml_schemas, traces, flows),
)


def attempt(target, seed):
    """Whether the input was accepted. Writes files in the current folder."""
    with refusable(), redirect_stdout(io.StringIO()):
        target(random.Random(seed))
        return True
    return False


def _too_slow(*_):
    raise TimeoutError("This took over 10 s.")


def main(seconds, first_seed="1000", *names):
    spent = {each: 0.0 for each in TARGETS if each.__name__ in names or not names}
    seeds, seen = {each: count(int(first_seed)) for each in spent}, set()
    signal.signal(signal.SIGVTALRM, _too_slow)
    end = time.monotonic() + float(seconds)
    while time.monotonic() < end:
        target, start = min(spent, key=spent.get), time.process_time()
        signal.setitimer(signal.ITIMER_VIRTUAL, 10)
        try:
            attempt(target, seed := next(seeds[target]))
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            if (kind := (type(error), *(each[:2] for each in frames[-2:]))) not in seen:
                seen.add(kind)
                print(f"== {target.__name__} {seed}: {error!r:.300}", *traceback.format_list(frames[-3:]), flush=True)
        spent[target] += time.process_time() - start
    signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    print({each.__name__: next(seeds[each]) - int(first_seed) for each in spent})
    return bool(seen)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        sys.exit(main(*sys.argv[1:]))
