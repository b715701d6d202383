"""zen's side of `files`: python zen_files.py orders|motor FACTS RESULTS

It is what a programmer would write around zen: Python's csv or json, and one call a row. It imports nothing of ours.
"""

import csv
import json
import sys
from pathlib import Path

import zen

RATES = "{Small: {Rural: %d, Town: %d, City: %d}, Large: {Rural: %d, Town: %d, City: %d}, Sports: {Rural: %d, Town: %d, City: %d}}"  # noqa: E501
OLD_RATES = RATES % (260, 310, 390, 370, 440, 560, 610, 720, 930)
NEW_RATES = RATES % (270, 325, 415, 385, 460, 595, 640, 765, 990)

# All rules stand in one expression node, which is zen's quickest form.
RULES = {
    "orders": {
        "Subtotal": "Quantity > 0 ? Quantity * Price : 0",
        "Discount": "Quantity > 0 ? ($.Subtotal > 10000 ? 0.05 : 0) + (Level == 'Gold' ? 0.02 : 0) : 0",
        "Shipping": "Quantity <= 0 ? 0 : Region == 'EU' and $.Subtotal >= 100 ? 0 : "
        "Region in ['US', 'CA'] and $.Subtotal < 50 ? 12.5 : Region in ['AU', 'NZ'] ? 19 : 7.5",
        "Total": "round($.Subtotal * (1 - $.Discount), 2) + $.Shipping",
        "Review": "Level == 'Gold' and round($.Subtotal * ($.Subtotal > 10000 ? 0.95 : 1), 2) > 11000",
    },
    "motor": {
        "Age": "number(Start[0:3]) - number(Born[0:3]) - "
        "(number(Start[5:6] + Start[8:9]) < number(Born[5:6] + Born[8:9]) ? 1 : 0)",
        "Loading": "min([Claims * 0.25, 0.75])",
        "Referrals": "filter([$.Age in [17..22] and Car in ['Sports', 'Large'] ? 'Young driver in a fast car' : '', "
        "Worth > 60000 ? 'Worth more than 60,000' : ''], # != '')",
        "Zone": "upper(Postcode[0:1]) in ['IV', 'LD', 'TD'] ? 'Rural' : "
        "upper(Postcode[0:1]) in ['CB', 'DH', 'GL'] ? 'Town' : 'City'",
        "Base": f"(number(Start[0:3] + Start[5:6]) < 202607 ? {OLD_RATES} : {NEW_RATES})[Car][$.Zone]",
        "AgeFactor": "$.Age <= 22 ? 2.1 : $.Age <= 34 ? 1.25 : $.Age <= 64 ? 0.95 : 1.15",
        "Risk": "$.Base * $.AgeFactor * (1 + $.Loading)",
        "Premium": "len($.Referrals) > 0 ? 0 : round(max([$.Risk, 280]) * 1.12, 2)",
    },
}
NUMBERS = {"orders": {"Quantity": int, "Price": float}, "motor": {"Worth": int, "Claims": int}}


def evaluator(rules):
    expressions = [{"id": key, "key": key, "value": value} for key, value in rules.items()]
    kinds = {"in": "inputNode", "rules": "expressionNode", "out": "outputNode"}
    nodes = [{"id": name, "name": name, "type": kind, "position": {"x": 0, "y": 0}} for name, kind in kinds.items()]
    nodes[1]["content"] = {"expressions": expressions}
    edges = [{"id": a, "type": "edge", "sourceId": a, "targetId": b} for a, b in (("in", "rules"), ("rules", "out"))]
    return zen.ZenEngine({"loader": {"type": "static", "content": {"d": {"nodes": nodes, "edges": edges}}}}).evaluate


def main(name, facts, results):
    evaluate, numbers = evaluator(RULES[name]), NUMBERS[name].items()
    with Path(facts).open(newline="") as source, Path(results).open("w", newline="") as target:
        if facts.endswith(".jsonl"):
            for row in map(json.loads, source):
                target.write(json.dumps(row | evaluate("d", row)["result"]) + "\n")
            return
        rows, writer = csv.DictReader(source), csv.writer(target)
        writer.writerow([*rows.fieldnames, *RULES[name]])
        for row in rows:
            for key, read in numbers:
                row[key] = read(row[key])
            result = evaluate("d", row)["result"]
            if "Referrals" in result:
                result["Referrals"] = "; ".join(result["Referrals"])
            writer.writerow([*row.values(), *map(result.get, RULES[name])])


if __name__ == "__main__":
    main(*sys.argv[1:])
