"""A BRL vocabulary, and a policy that uses it."""

from engine.formats.files import read_bytes
from engine.formats.saving import document_bytes
from engine.formats.vocabularies import linked


def vocabulary(version, limit):
    order = '    document "Shop"\n    selector "/Order"\n'
    return f"""vocabulary "Shop words"
    version {version}
    id "v{version}"
definition "Limit"
    id "limit{version}"
    reads "the [largest] order"
    type "int"
    constant "{limit}"
definition "Total"
    id "total{version}"
    reads "the order's total"
{order}    member "Total"
    type "int"
definition "Set status"
    reads "mark the order as {{0}}"
{order}    member "Status"
    type "string"
    parameter "string"
definition "Book"
    reads "(send {{1}} parcels to {{0}})"
    clr "Shop.Courier, Shop"
    member "Book"
    type "void"
    parameter "string"
    parameter "int"
    parameter "boolean"
"""


POLICY = """ruleset "Orders"
    mode inference
    target brl
fact Order
    document "Shop"
    selector "/Order"
    detail "link Total" "v1.0 total1.0"
    Total: int from "Total"
fact Courier external
    clr "Shop.Courier, Shop"
rule "Large"
    detail "link 100" "v1.0 limit1.0, -"
    if Order.Total > 100
    then Courier.Book("Leeds", 100, true)
"""


def imported(text):
    data = document_bytes(read_bytes(f"format 1\n{text}".encode(), "x.ruleset"), ".xml")
    return linked(read_bytes(data, "x.xml"), to_read=True), data
