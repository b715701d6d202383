"""A policy, and XML documents to run it on."""

from pathlib import Path

POLICY = """\
ruleset "Policy"
    mode inference

fact Order
    document "Orders"
    selector "/Order"
    Count: int
    Status: string

rule "Large"
    if Order.Count > 5
    then Order.Status = "Large"
"""


def documents(*counts):
    Path("inbox").mkdir()
    for name, count in enumerate(counts):
        Path(f"inbox/{name}.xml").write_text(f"<Order><Count>{count}</Count><Status/></Order>")
    Path("inbox/notes.txt").write_text("not facts")
    Path("policy.ruleset").write_text(POLICY)
