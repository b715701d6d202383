"""Terms and tables in `.rules` and BRL files."""

import random
from collections import Counter
from copy import deepcopy
from dataclasses import replace
from decimal import Decimal
from itertools import product

import pytest

import engine
from composer.state.checks import _export_warnings
from engine.formats.files import read_bytes
from engine.formats.saving import document_bytes, ruleset_text
from engine.language.checking.rulesets import check
from engine.language.syntax.printer import Printer
from engine.model.errors import CheckError, RunError
from tests.support import document

MEMBERS = "    A: int\n    B: decimal?\n    S: string\n    X: int\n    Y: int\n    Log: string\n"
ORDER = f"fact Order\n{MEMBERS}    Tags: list of int\n    Due: datetime\n    Boss: Order?\n"
POLICY = "".join(f'fact {name}\n    clr "Shop.{name}, Shop"\n{MEMBERS}\n' for name in ("P", "Q")).replace("?", "")
SINGLE_Q = POLICY.replace('Q, Shop"', 'Q, Shop"\n    instances 1')
SHIPPING = """
table "Fee"
    priority 5
    | if S       | if B    | then X |
    | "EU"       | >= 100  | 1      |
    | "EU"       | -       | 2      |
    | "US", "CA" | [0..50) | 3      |
    | not("EU")  | < 10    | 4      |
"""


def order(body, mode="chaining"):
    return document(f"{ORDER}\n{body}", f"mode {mode}\n    this Order")


def exported(original, ending=".rules"):
    return read_bytes(document_bytes(original, ending), f"export{ending}")


def readings(original):
    text = ruleset_text(exported(original))
    return [line.strip() for line in text[text.index("\nrule ") :].splitlines() if line.strip()]


def test_a_row_negates_only_the_earlier_rows_that_overlap_it():
    assert [each for each in readings(order(SHIPPING)) if each.startswith(("rule", "if"))] == [
        'rule "Fee row 1"',
        'if S == "EU" and B >= 100',
        'rule "Fee row 2"',
        'if S == "EU" and not (S == "EU" and B >= 100)',
        'rule "Fee row 3"',
        'if (S == "US" or S == "CA") and B >= 0 and B < 50',
        'rule "Fee row 4"',
        'if S != "EU" and B < 10 and not ((S == "US" or S == "CA") and B >= 0 and B < 50)',
    ]


def test_the_arguments_of_terms_are_converted():
    terms = "term [give {percent: decimal} percent off] does B = percent / 100\nterm [it is large] = A > 10\n"
    back = exported(order(f'{terms}rule "R"\n    if [it is large]\n    then [give {{5}} percent off]'))
    assert not back.rulesets[0].terms
    assert engine.load(back).run({"A": 11}).facts["B"] == Decimal("0.05")


def test_a_date_is_built_as_wf_would():
    table = 'table "T"\n    | if Due | then X |\n    | > 2024-01-31 | 1 |'
    assert b"CodeObjectCreateExpression" in document_bytes(order(table), ".rules")
    assert "if Due > new DateTime(2024, 1, 31)" in readings(order(table))


def test_a_row_that_fits_still_guards_those_below():
    rows = '| if Boss | if Boss.A | if S | then X |\n    | null | - | "a" | 1 |\n    | - | > 1 | "b" | 2 |'
    facts = {"Boss": None, "S": "a"}
    assert engine.load(exported(order(f'table "T"\n    {rows}'))).run(facts).facts["X"] == 1


@pytest.mark.parametrize(
    ("mode", "setting", "sets", "other", "cause"),
    [
        ("chaining", "hit unique", "X", "", "Rows 1 and 2 can both match"),
        ("sequential", "", "A", "", "It sets A, which it also tests"),
        ("chaining", "once", "X", "if true\n    then A = 2", '"Z" can wake it'),
        ("chaining", "hit all", "X", "priority 1\n    if X > 0", '"Z" would run between rows 1 and 2'),
        ("chaining", "", "S", "", "at `1`"),
    ],
)
def test_a_table_whose_meaning_would_change_is_refused_by_name(mode, setting, sets, other, cause):
    other = other and f'rule "Z"\n    {other}'
    rows = f"| if A | then {sets} |\n    | > 1 | 1 |\n    | < 5 | 2 |"
    with pytest.raises(CheckError, match=cause) as caught:
        document_bytes(order(f'table "T"\n    {setting}\n    {rows}\n\n{other}', mode), ".rules")
    assert caught.value.rule == "T"


@pytest.mark.parametrize("ending", [".rules", ".xml"])
def test_a_row_is_woken_through_a_column_that_it_does_not_test(ending):
    table = 'table "T"\n    priority 1\n    | if @S | if #A | then @Y |\n    | "a" | - | @Y + 1 |\n    | "b" | 1 | 0 |'
    body = f'{table}\n\nrule "R"\n    if @X == 0\n    then @X = 1\n         #A = 1\n'
    fact = {"A": 0, "B": 0, "S": "a", "X": 0, "Y": 0, "Log": ""}
    if ending == ".rules":
        original, facts = order(body.replace("@", "").replace("#", "")), fact
    else:
        body = body.replace("@X == 0", "#X == 0").replace("@X = 1", "#X = 1").replace("@", "P.").replace("#", "Q.")
        original = document(f"{SINGLE_Q}{body}         Update(Q)", "mode inference")
        facts = {"P": [fact], "Q": [fact.copy()]}
    found = outcome(engine.load(exported(original, ending)), facts)
    assert found == outcome(engine.load(original), facts)
    assert "'Y': 2" in str(found)


def test_a_row_of_a_ladder_negates_only_the_one_above_it():
    rows = "".join(f"    | >= {1000 - each} | {each} |\n" for each in range(400))
    rules = exported(order(f'table "T"\n    | if A | then X |\n{rows}'), ".rules")
    assert Printer(rules.rulesets[0]).text(rules.rulesets[0].rules[-1].condition) == "A >= 601 and not (A >= 602)"


def test_ladders_on_what_can_fail_grow_in_proportion_and_fail_where_their_table_does():
    def ladders(count):
        rows = "".join(f'    | "s{each % 3}" | < {each} | {each} |\n' for each in range(count))
        return order(f'table "T"\n    | if S | if Boss.A | then X |\n    | "s0" | - | -1 |\n{rows}')

    small, large = (len(document_bytes(ladders(each), ".rules")) for each in (12, 120))
    assert large < 13 * small
    both = engine.load(ladders(12)), engine.load(exported(ladders(12)))
    plain = {"A": 0, "S": "", "X": 99, "Y": 0, "Log": "", "Tags": [], "Due": "2020-01-01", "B": None, "Boss": None}
    for text, boss in product(["s0", "s1", "s2", "s3"], [None, *(plain | {"A": each} for each in range(13))]):
        found = []
        for rules in both:
            try:
                found.append(rules.run(rules.conformed(deepcopy(plain | {"S": text, "Boss": boss}))).facts["X"])
            except RunError as error:
                found.append(error.kind)
        assert found[0] == found[1] and (found[0] == "NullReference") == (not boss and text in ("s1", "s2"))


def test_too_many_overlaps_are_refused():
    rows = "".join(f"    | [{each}..{each + 400}] | {each} |\n" for each in range(400))
    with pytest.raises(CheckError, match="More than 10,000 pairs"):
        document_bytes(order(f'table "T"\n    | if A | then X |\n{rows}'), ".rules")


TESTS = {
    "A": ["-", "-", "0", "1", "2", "1, 2", "> 0", "<= 1", "[1..2]", "not(1)", "> Y"],
    "B": ["-", "-", "1.5", "< 1.5", "(0..2)", "!= 1.5", "null", "not(null)"],
    "S": ["-", '"a"', '"b"', '"a", "b"', 'not("a")'],
    "X": ["-", "-", "0", "> 0", "< 2"],
}
RESULTS = {"X": ["", "0", "1", "2"], "Y": ["", "1", "Y + 1"], "A": ["", "", "1"]}


def random_table(chance, name, owners=("",), further=()):
    columns = [("if", each, TESTS[each]) for each in chance.sample([*TESTS], chance.randint(1, 3))]
    columns += [("then", each, RESULTS[each]) for each in chance.sample([*RESULTS], chance.randint(1, 2))]
    columns += [("then", "Log", ['Log + "r"', 'Log + "s"'])] * (chance.random() < 0.6)  # shows each firing
    headings, cells = [], []
    for side, member, choices in (*columns, *further):
        owner = chance.choice(owners)
        headings.append(f"{side} {owner}{member}")
        allowed = [each for each in choices if not (owner and "null" in each)]
        cells.append([each.replace("Y", f"{owner}Y").replace("Log", f"{owner}Log") for each in allowed])
    rows = [
        headings,
        *([chance.choice(each) for each in cells] for _ in range(chance.choice([1, 2, 2, 3, 3, 4, 4, 10]))),
    ]
    settings = [
        f"priority {chance.randint(0, 2)}",
        f"hit {chance.choice(['first', 'first', 'first', 'all', 'unique'])}",
    ]
    settings += ["once"] * (not owners[0] and chance.random() < 0.15)
    return "\n    ".join([f'table "{name}"', *settings, *(f"| {' | '.join(row)} |" for row in rows)])


def random_rule(chance, name, owner=""):
    test = chance.choice(["@A < 2", "@X == 1", "@X > 0", "@Y < 2", '@S == "a"', "@A == 0 and @Y > 0"])
    action = chance.choice(["@A = @A + 1", "@X = 0", '@S = "b"', "@Y = 2", "@B = 1.5m", "@X = 2"])
    ending = chance.choice(["", f"Update({owner[:-1] or action.split()[0]})", "" if owner else "Halt", ""])
    lines = [f'rule "{name}"', f"priority {chance.randint(0, 2)}", f"if {test}", f"then {action}"]
    lines += [f'     @Log = @Log + "{name}"', f"     {ending}"] + ["once"] * (not owner and chance.random() < 0.5)
    return "\n    ".join(lines).replace("@", owner)


def random_fact(chance, values_of_b):
    numbers = {name: chance.randint(0, 2) for name in "AXY"}
    return {**numbers, "B": chance.choice(values_of_b), "S": chance.choice("abc"), "Log": ""}


def outcome(rules, facts):
    try:
        result = rules.run(deepcopy(facts))
    except RunError as error:
        return error.kind
    return result.facts, result.halted


def compare(original, ending, some_facts, tally):
    try:
        export = engine.load(exported(original, ending))
    except CheckError as refusal:
        assert "cannot become plain rules" in str(refusal), ruleset_text(original)
        return
    rules = engine.load(replace(original, rulesets=(replace(original.rulesets[0], limit=100),)))
    tally["exported"] += 1
    for facts in some_facts:
        if (expected := outcome(rules, facts)) != "Loop":
            tally["compared"] += 1
            assert outcome(export, facts) == expected, f"{ruleset_text(original)}\n{facts}"


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["chaining", "explicit", "sequential"])
def test_a_table_and_its_rules_file_agree_on_random_facts(mode, seeds=range(60)):
    tally = Counter()
    for seed in seeds:
        chance = random.Random(seed)
        tags = [("then", "Tags", ["", "1", "2"])]
        items = [random_table(chance, "T", further=tags), random_table(chance, "U")][: chance.randint(1, 2)]
        if "hit all" not in items[0]:
            items[0] = random_table(chance, "T")
        items += [random_rule(chance, name) for name in chance.sample(["A", "T 2", "T fee", "Z"], chance.randint(0, 3))]
        items += ['rule "N"\n    once\n    if Tags.Count > 1\n    then Y = 7'] * (seed % 2)
        facts = [random_fact(chance, [None, 0, Decimal("1.5"), 2]) | {"Tags": []} for _ in range(25)]
        compare(order("\n\n".join(items), mode), ".rules", facts, tally)
    assert tally["exported"] > len(seeds) / 4
    assert tally["compared"] > 15 * tally["exported"]


def test_a_table_and_its_policy_agree_on_random_facts(seeds=range(60)):
    tally = Counter()
    for seed in seeds:
        chance = random.Random(seed)
        owners = ("P.", "P.", "Q.") if seed % 2 else ("P.",)
        items = [random_table(chance, "T", owners)]
        items += [random_rule(chance, name, chance.choice(owners)) for name in "AZ"[: chance.randint(0, 2)]]
        chance.shuffle(items)
        is_single = seed % 4 == 1
        declarations = SINGLE_Q if is_single else POLICY
        counts = {"P": 3, "Q": 1 if is_single else 2}
        facts = [
            {
                name: [random_fact(chance, [0, Decimal("1.5"), 2]) for _ in range(count)]
                for name, count in counts.items()
            }
            for _ in range(10)
        ]
        original = document(declarations + "\n\n".join(items), "mode inference")
        compare(original, ".xml", facts, tally)
    assert tally["exported"] > len(seeds) / 3
    assert tally["compared"] > 5 * tally["exported"]


ADDED = """
values Small: int = [0..9]

term [add {n: Small}] does @X = @X + n
term [unused -- yet] = @A > 1

rule "Worded"
    if @A > 0  # a comment
    then [add {2}]

rule "Unknown"
    if [no such term]

table "Fine"
    description "Rates"
    | if @S | then @Y |
    | "é--" | 1       | # agreed
    | -     | 2       |

table "Refused"
    hit unique
    | if @A | then @Y |
    | > 1   | 1       |
    | > 2   | 2       |

table "Empty"
"""


@pytest.fixture(params=[".rules", ".xml"])
def extended(request):
    """An imported file with terms and tables added, and its ending."""
    ending, owner = request.param, "P." if request.param == ".xml" else ""
    first = f'rule "First"\n    if {owner}A > 1\n    then {owner}X = 1\n'
    imported = exported(document(POLICY + first, "mode inference") if owner else order(first), ending)
    added, ruleset = document(ADDED.replace("@", owner)).rulesets[0], imported.rulesets[0]
    if not owner:  # a file holds no rule that runs here and not in WF
        with pytest.raises(CheckError, match=r'"Refused".*can both match'):
            document_bytes(replace(imported, rulesets=(replace(ruleset, rules=added.rules),)), ending, keep_drafts=True)
        added = replace(added, rules=tuple(each for each in added.rules if each.name != "Refused"))
    else:  # a policy holds no rule that BizTalk would skip
        with pytest.raises(CheckError, match=r'(?s)"Unknown".*no term.*"Refused".*can both match'):
            whole = replace(ruleset, rules=added.rules, terms=added.terms, value_sets=added.value_sets)
            document_bytes(replace(imported, rulesets=(whole,)), ending, keep_drafts=True)
        added = replace(added, rules=tuple(each for each in added.rules if each.name not in ("Unknown", "Refused")))
    ruleset = replace(ruleset, rules=ruleset.rules + added.rules, terms=added.terms, value_sets=added.value_sets)
    return replace(imported, rulesets=(ruleset,)), ending


def test_a_save_loses_nothing(extended):
    original, ending = extended
    data = document_bytes(original, ending, keep_drafts=True)
    back = read_bytes(data, f"saved{ending}")
    assert back.rulesets[0].rules == original.rulesets[0].rules
    assert (back.rulesets[0].terms, back.rulesets[0].value_sets) == (
        original.rulesets[0].terms,
        original.rulesets[0].value_sets,
    )
    assert "# agreed" in ruleset_text(back)
    assert document_bytes(back, ending, keep_drafts=True) == data


def test_a_saved_file_holds_plain_rules_which_win_once_they_are_changed(extended):
    original, ending = extended
    data = document_bytes(original, ending, keep_drafts=True).replace(b'ame="Fine row 2"', b'ame="Other"')
    rules = {each.name: each for each in read_bytes(data, f"saved{ending}").rulesets[0].rules}
    names = ["First", "Worded", "Unknown", "Fine row 1", "Other", "Empty"]
    assert [*rules] == [each for each in names if ending == ".rules" or each != "Unknown"]
    assert rules["Empty"].table


def test_changing_a_term_changes_the_saved_rules_that_use_it(extended):
    original, ending = extended
    back = read_bytes(document_bytes(original, ending, keep_drafts=True), f"saved{ending}")
    owner = "P." if ending == ".xml" else ""
    terms = document(f"term [add {{n: int}}] does {owner}X = 4321 + n").rulesets[0].terms
    data = document_bytes(replace(back, rulesets=(replace(back.rulesets[0], terms=terms),)), ending, keep_drafts=True)
    assert b">4321<" in data


def test_a_target_flags_what_cannot_be_exported_once_and_on_the_item_itself():
    body = """
term [some tag is large] = any(t > 1 for t in Tags)

rule "Worded"
    if [some tag is large]

table "Summed"
    | if sum(t for t in Tags) | then X |
    | 1 | 1 |
    | 2 | 2 |

table "Unique"
    hit unique
    | if A | then Y |
    | - | 1 |
    | 2 | 2 |
"""
    flags = _export_warnings(check(order(body + SHIPPING).rulesets[0]), "rules")
    assert sorted((each.item[1], each.place.rule) for each in flags) == [(0, "Worded"), (1, "Summed"), (2, "Unique")]
