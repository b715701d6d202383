"""Workloads a to f in our language, run through the public API.

`w` is the peers' module `workloads`: it makes the data, holds the expected answers, and times us as it times them.
"""

from copy import deepcopy
from operator import itemgetter
from pathlib import Path

import engine
from engine.language.tables import literal_cell, literal_cells
from tests.support import load

HERE = Path(__file__).parent
TARIFF = """fact Request
    region: string
    product: string
    channel: string
    age: int
    amount: int
    n: {}
table "Tariff"
    hit {}
    | if region | if product | if channel | if age | if amount | then n |
"""


def declared(**facts):
    return "".join(f"fact {name}\n" + "".join(f"    {each}: int\n" for each in facts[name].split()) for name in facts)


def decision(w):
    requests, expected = w.pricing()
    kinds = {name: "string" if isinstance(value, str) else "int" for name, value in requests[0].items()}
    kinds |= {name: "int" for name, *_ in w.PRICING}
    text = "fact Quote\n" + "".join(f"    {name}: {kind}\n" for name, kind in kinds.items())
    for number, (name, tests, then, otherwise) in enumerate(w.PRICING):
        text += f"""rule "{name}"
    priority {-number}
    if {w.condition(tests).replace("'", '"')}
    then {name} = {then.replace("//", "/")}
    else {name} = {otherwise}
"""
    run, outputs = load(text, "this Quote").run, itemgetter(*w.PRICING_OUT)
    w.measure(
        "ours a",
        lambda fresh: [outputs(run(each).facts) for each in fresh],
        expected.__eq__,
        setup=lambda: [*map(dict, requests)],
        per=len(requests),
        runs=30,
    )


def forget_cells():
    literal_cell.cache_clear()
    literal_cells.cache_clear()


def table(w, size):
    rows, requests, expected = w.table(size)
    lines = ""
    for number, row in enumerate(rows):
        keys = " | ".join(f'"{each}"' if each else "-" for each in row[:3])
        lines += "    | {} | [{}..{}] | [{}..{}] | {} |\n".format(keys, *row[3:], number)
    first, collect = TARIFF.format("int", "first") + lines, TARIFF.format("list of int", "all") + lines
    w.measure(f"ours b{size} load", lambda _: load(first, "this Request"), setup=forget_cells, runs=3)

    def answers(given):
        run, fresh = given
        return [run(each).facts.get("n") for each in fresh]

    def time(label, rules, fresh, wanted, runs=100):
        w.measure(f"ours b{size} {label}", answers, wanted.__eq__, lambda: (rules().run, fresh()), len(requests), runs)

    first_rules, collect_rules = load(first, "this Request"), load(collect, "this Request")
    time("first", lambda: first_rules, lambda: deepcopy(requests), w.first_hits(expected))
    time("first unseen", lambda: load(first, "this Request"), lambda: deepcopy(requests), w.first_hits(expected), 3)
    time("collect", lambda: collect_rules, lambda: [each | {"n": []} for each in requests], expected)


def join(w, size):
    customers, orders, lines, expected = w.join(size)
    text = declared(Customer="id tier", Order="id cust status", Line="id order cat qty", Flag="rule line")
    for k, (tier, status, cat, qty) in enumerate(w.JOIN_RULES):
        text += f"""rule "r{k}"
    priority {-k}
    if Customer.tier == {tier} and Order.cust == Customer.id and Order.status == {status}
        and Line.order == Order.id and Line.cat == {cat} and Line.qty > {qty}
    then Assert(new Flag(rule: {k}, line: Line.id))
"""
    rules, facts = load(text, "mode inference"), {"Customer": customers, "Order": orders, "Line": lines}
    w.measure(
        f"ours c{size}",
        lambda: [(each["rule"], each["line"]) for each in rules.run(facts).facts["Flag"]],
        lambda flags: sorted(flags) == expected,
    )


def chain(w):
    edges, expected = w.chain()
    rules = engine.load(HERE / "chain.ruleset")
    w.measure(
        "ours d",
        lambda: [(each["a"], each["b"]) for each in rules.run({"Edge": edges}).facts["Path"]],
        lambda paths: sorted(paths) == expected,
    )


def manners(w, size):
    guests, rules = w.manners(size), engine.load(HERE / "manners.ruleset")
    facts = {"Guest": guests, "Last": {"seat": size}, "Count": {"c": 0}, "Context": {"state": "start"}}
    w.measure(
        f"ours e{size}",
        lambda fresh: [(each["seat"], each["name"]) for each in rules.run(fresh).facts["Result"]],
        lambda seats: w.seating_ok(guests, seats),
        setup=lambda: deepcopy(facts),
    )


def churn(w):
    limits, accounts, updates, fired, final = w.churn()
    changes = [
        ("Account.group == Limit.group and Account.alert == 0 and Account.balance > Limit.cap", "alert", 1),
        ("Account.group == Limit.group and Account.alert == 1 and Account.balance <= Limit.cap", "alert", 0),
        ("Account.status == 2 and Account.frozen == 0", "frozen", 1),
        ("Account.status != 2 and Account.frozen == 1", "frozen", 0),
        ("Account.alert == 1 and Account.frozen == 1 and Account.review == 0", "review", 1),
        ("Account.alert == 0 and Account.review == 1", "review", 0),
        *(
            (f"Account.band != {k} and Account.score >= {250 * k} and Account.score < {250 * k + 250}", "band", k)
            for k in range(4)
        ),
    ]
    text = declared(Limit="group cap", Account=" ".join(accounts[0]))
    for number, (condition, member, value) in enumerate(changes):
        text += f'rule "r{number}"\n    if {condition}\n    then Account.{member} = {value}; Update(Account.{member})\n'
    rules = load(text, "mode inference")

    def setup():
        session = rules.session()
        session.add("Limit", limits)
        held = session.add("Account", deepcopy(accounts))
        session.fire()
        return session, held

    def run(state):
        session, held = state
        count = 0
        for index, member, value in updates:
            held[index][member] = value
            session.update(held[index], member)
            count += session.fire()
        return count, held

    def check(result):
        return result[0] == fired and [tuple(each[name] for name in w.CHURN_OUT) for each in result[1]] == final

    w.measure("ours f", run, check, setup, runs=5)


WORKLOADS = {"a": decision, "b": table, "c": join, "d": chain, "e": manners, "f": churn}
