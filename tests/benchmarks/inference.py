"""Times inference beside CLIPS in one run: `python -m tests.benchmarks.inference PEERS [c10000 d e64 f …]`.

PEERS is the folder that holds `workloads.py` and `peer_clips.py`. Both engines are timed by its harness, from Python
values to Python values, and their results are checked against its models.
"""

import importlib
import sys
from copy import deepcopy
from pathlib import Path

import engine
from tests.support import load

HERE = Path(__file__).parent
DEFAULT = ["c10000", "c100000", "d", "e64", "e128", "e256", "f"]


def declared(**facts):
    return "".join(f"fact {name}\n" + "".join(f"    {each}: int\n" for each in facts[name].split()) for name in facts)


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


def main(peers, *names):
    sys.path.insert(0, peers)
    w, clips = importlib.import_module("workloads"), importlib.import_module("peer_clips")
    seconds = {}
    w.report = lambda label, time, note="": seconds.setdefault(label, time)
    print("| Workload | Ours | CLIPS | Times as fast |\n|---|---|---|---|")
    for name in names or DEFAULT:
        ours = {"c": join, "d": chain, "e": manners, "f": churn}[name[0]]
        size = [int(name[1:])] if name[1:] else []
        ours(w, *size)
        getattr(clips, ours.__name__)(*size)
        mine = seconds[f"ours {name}"]
        theirs = min(
            time for label, time in seconds.items() if label.split()[:2] == ["clips", name] and "only" not in label
        )
        print(f"| {name} | {mine * 1e3:,.1f} ms | {theirs * 1e3:,.1f} ms | {theirs / mine:.1f} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
