"""The rule book as HTML."""

import json
from importlib import resources

from lxml import html

from engine.formats.files import read_bytes
from engine.formats.plain_language.book import book_html
from engine.formats.vocabularies import linked
from tests.support import document, filed, rule

MARKUP = "<img src=x onerror=alert(1)></td><b>&amp;"
PRICING = """
term [the order is large] = Subtotal > 10000
values Percent: decimal = [0..100]
fact Order
    Coupon: string?
rule "Low"
    inactive
    if [the order is large] or A > 1
    then A = 1; B = 2
table "Shipping"
    priority 5
    | if Region    | if Subtotal   | then Shipping |
    | "US", "CA"   | [0..50), > 90 | 12.50         |
    | not("EU")    | -             |               |
scenario "Large"
    given {"Subtotal": 10000.50, "Lines": [{"Sku": "A"}]}
    expect A == 1
"""


def page(content, state="", with_facts=True):
    return html.fromstring(book_html(linked(content).rulesets, state, with_facts=with_facts))


def texts(element, path):
    return [each.text_content() for each in element.xpath(path)]


def test_a_book_has_every_part_and_its_rules_in_firing_order():
    book = page(document(PRICING, "version 1.2"), "published")
    assert texts(book, "//h2") == ["Contents", "Rules", "Terms", "Fact types", "Scenarios", "Sign-off"]
    assert texts(book, "//h3")[:4] == ["1. Shipping", "2. Low", "the order is large", "Percent"]
    assert {"Rule book · Version 1.2 · published", "Priority 0 · switched off"} < set(texts(book, "//p"))
    assert [texts(row, "*") for row in book.xpath("(//table[@class='grid'])[1]//tr")] == [
        ["Row", "If Region", "If Subtotal", "Then Shipping"],
        ["1", '"US" or "CA"', "(at least 0 but less than 50) or more than 90", "12.50"],
        ["2", 'not ("EU")', "any", "no change"],
    ]
    cells = set(texts(book, "//td"))
    assert {"the order is large\nor A > 1", "set A to 1;\nset B to 2", "at least 0 but at most 100"} < cells
    assert {'Subtotal: 10000.50\nLines: [(Sku: "A")]', "A is 1", "text or no value"} < cells


def test_folders_are_nested_headings_and_the_firing_order_follows_them():
    paths = {"A": "Rates/2026", "B": MARKUP.replace("/", ""), "C": "Rates", "D": "", "E": "Rates/2026"}
    book = page(filed(document("".join(rule("true", name=each) for each in "EDCBA")), paths.get))
    assert [(each.tag, each.text_content()) for each in book.xpath("//h2 | //h3 | //h4 | //h5")] == [
        ("h2", "Contents"),
        ("h2", "Rules"),
        ("h3", "4. D"),
        ("h3", "Rates · 3 rules"),
        ("h4", "3. C"),
        ("h4", "Rates / 2026 · 2 rules"),
        ("h5", "1. A"),
        ("h5", "5. E"),
        ("h3", f"{paths['B']} · 1 rule"),
        ("h4", "2. B"),
        ("h2", "Firing order"),
        ("h2", "Sign-off"),
    ]
    rows = [texts(row, "td") for row in book.xpath("(//table[@class='grid'])[1]//tr[td]")]
    assert rows == [[str(number), *each, "0"] for number, each in enumerate(paths.items(), 1)]


def test_folders_that_keep_to_the_firing_order_need_no_list_of_it():
    book = page(filed(document(rule("true", name="A") + rule("true", name="B")), str.lower))
    assert texts(book, "//h2") == ["Contents", "Rules", "Sign-off"]


def test_the_facts_of_scenarios_are_left_out_unless_asked_for():
    book = book_html(document(PRICING + 'scenario "Jo Smith"\n    given {"A": 19800229}\n').rulesets)
    assert "A is 1" in book and "Its facts are left out" in book
    assert not any(each in book for each in ("10000.50", "19800229", "Jo Smith"))


def test_a_long_and_wide_table_keeps_every_row():
    head = "".join(f"| if C{each} " for each in range(9))
    rows = "".join(f"    | {each} {'| - ' * 8}| {each} |\n" for each in range(300))
    book = page(document(f'table "T"\n    {head}| then P |\n{rows}'))
    found = [texts(row, "td") for row in book.xpath("//table[@class='grid'][not(@width)]/tr")]
    assert found == [[str(each + 1), f"C0: {each}", f"P: {each}"] for each in range(300)]


def test_a_vocabulary_that_is_not_found_is_named():
    assert "The vocabulary Lost was not found" in page(document(rule("[a]"), 'uses "Lost"')).text_content()


def test_markup_in_any_name_or_value_stays_text():
    text, name = json.dumps(MARKUP), f"`{MARKUP}`"
    source = f"""format 1
vocabulary {text}
    version {text}
term [shared {MARKUP}] = {text}
    description {text}
ruleset {text}
    description {text}
    version {text}
    uses {text}
    uses "missing {MARKUP}"
enum `E{MARKUP}`: {name}
fact {name}
    clr {text}
    {name}: string = {text}
values `V{MARKUP}`: string = {text}
term [{MARKUP} {{{name}: string}}] = {name} == [shared {MARKUP}]
condition {text} = {name} == {text}
rule {text}
    description {text}
    if [{MARKUP} {{{text}}}]
    then {MARKUP}
table "T{MARKUP}"
    | if {name} | then {name} |
    | {text} | {MARKUP} |
scenario {text}
    given {{{text}: {text}}}
    expect {MARKUP}
{MARKUP}
"""
    book = page(read_bytes(source.encode(), "x.ruleset"), MARKUP)
    assert not book.xpath("//img | //b | //@onerror")
    assert texts(book, "//h1") == [MARKUP]
    assert book.text_content().count("<img") == book.text_content().count(MARKUP) > 35


def test_a_matrix_is_shown_as_one_in_its_format_with_only_the_chosen_parts():
    motor = read_bytes((resources.files("resources") / "samples/motor-rating.ruleset").read_bytes(), "motor.ruleset")
    book = html.fromstring(book_html(motor.rulesets, parts=("contents", "rules", "periods")))
    assert texts(book, "//h2") == ["Contents", "Rules", "Periods"]
    rows = [texts(row, "*") for row in book.xpath("//tr")]
    assert ['"Small"', "£270.00", "£325.00", "£415.00"] in rows and ['"Rural"', '"Town"', '"City"'] in rows
    for link in book.xpath("//a"):
        assert link.text in book.get_element_by_id(link.get("href")[1:]).text_content()
