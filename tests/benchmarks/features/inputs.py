"""Writes the inputs of one size into a folder: an insurer's rules of mixed shapes, facts for them, and a flow."""

import json
import random
import sys
from pathlib import Path

RULES, ROWS, ACTIONS = 200, 1_000, 50  # at the small size
REGIONS = ("North", "South", "East", "West", "Coast", "Isles")
LAST_RULE = "Premium"

_HEAD = """format 1

ruleset "Cover"
    this Policy

enum Plan: Basic, Plus, Full

fact Holder
    Age: int
    Region: string
    Claims: int

fact Policy
    Holder: Holder
    Level: Plan
    Product: int
    Amount: decimal
    Coupon: string?
    Base: decimal = 0
    Premium: decimal = 0
    Referred: bool = false
{loadings}
term [the holder is older than {{years: int}}] = Holder.Age > years
term [refer it] does Referred = true

rule "Premium"
    priority -1
    if Amount > 0
    then Premium = Math.Round(Base + Amount * Loading0 / 100, 2)
"""


def _rule(number, members, pick):
    own, product = f"Loading{number % members}", f"Product == {number // 4}"
    region, age, amount = pick.choice(REGIONS), pick.randint(18, 80), pick.randint(1, 90) * 1000
    condition, action = pick.choice(
        (
            (f'{product} and Holder.Region == "{region}" and Amount > {amount}', f"{own} = {age / 10}"),
            (f"{product} and [the holder is older than {{{age}}}]", f"{own} = Amount / {amount}"),
            (f"{product} and (Level == Plan.Full or Holder.Claims >= {age % 5})", f"{own} = 2\n         [refer it]"),
            (f'{product} and Coupon != null and Coupon.StartsWith("{region[0]}")', f"{own} = -{age / 20}"),
            (f"Loading{pick.randrange(members)} > {age / 10} and Amount <= {amount}", "Referred = true"),
        )
    )
    priority = 5000 - number if own in action else 10
    return f'\nrule "Rule {number}"\n    priority {priority}\n    if {condition}\n    then {action}\n'


def _table(rows, pick):
    bands = ("< 30", "[30..60)", ">= 60")
    lines = (f"    | {at // 3} | {bands[at % 3]} | {pick.randint(50, 900)} |\n" for at in range(rows))
    return f'\ntable "Base"\n    priority 9000\n    | if Product | if Holder.Age | then Base |\n{"".join(lines)}'


def policy(pick):
    holder = {"Age": pick.randint(18, 90), "Region": pick.choice(REGIONS), "Claims": pick.randint(0, 4)}
    cover = {"Level": pick.choice(("Basic", "Plus", "Full")), "Product": pick.randrange(30), "Coupon": "N1"}
    return {"Holder": holder, **cover, "Amount": pick.randint(1, 99) * 1000}


def ruleset(count, pick):
    """Members, table rows and scenarios grow with the rules."""
    members = count // 10
    head = _HEAD.format(loadings="".join(f"    Loading{at}: decimal = 0\n" for at in range(members)))
    scenarios = (
        f'\nscenario "Case {at}"\n    given {json.dumps(policy(pick))}\n    expect Base > 0\n'
        for at in range(count // 20)
    )
    return "".join((head, _table(count // 2, pick), *(_rule(at, members, pick) for at in range(count)), *scenarios))


def flow(count, body):
    """A chain in which each action reads the one before it."""
    kinds = (
        lambda before: {"type": "Compose", "inputs": {"seen": f"@length(string(outputs('{before}')))"}},
        lambda before: {
            "type": "Http",
            "inputs": {"method": "POST", "uri": "https://cover.example/quotes", "body": f"@outputs('{before}')"},
            "metadata": {"answers": [200]},
        },
        lambda before: {"type": "Rules", "inputs": {"file": "few.ruleset", "facts": "@triggerBody()"}},
    )
    actions = {"Step_0": {"type": "Compose", "inputs": "@triggerBody()"}}
    for at in range(1, count):
        before = f"Step_{at - 1}"
        actions[f"Step_{at}"] = kinds[at % 3](before) | {"runAfter": {before: ["Succeeded"]}}
    trigger = {"type": "Request", "kind": "Http", "metadata": {"sampleBody": body}}
    return {"definition": {"triggers": {"Quote": trigger}, "actions": actions}}


def write(folder, scale, seed):
    import engine
    from engine.formats.files import read_document
    from engine.formats.saving import write_document

    text, pick = ruleset(RULES * scale, random.Random(seed)), random.Random(seed)
    body = policy(pick)
    texts = {
        "cover.ruleset": text,
        "edited.ruleset": text.replace("Holder.Claims >= 1", "Holder.Claims >= 2"),
        "few.ruleset": ruleset(RULES, random.Random(seed)),
        "policy.json": json.dumps(body),
        "policies.jsonl": "".join(f"{json.dumps(policy(pick))}\n" for _ in range(ROWS * scale)),
        "flow.json": json.dumps(flow(ACTIONS * scale, body), indent=2),
    }
    for name, each in texts.items():
        (folder / name).write_text(each, encoding="utf-8")
    document = read_document(folder / "cover.ruleset")
    write_document(document, folder / "cover.rules")
    with engine.Repository(folder / "rules.db") as repository:
        repository.add(document)


if __name__ == "__main__":
    write(Path.cwd(), *map(int, sys.argv[1:]))
