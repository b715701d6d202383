import pytest
from lxml import etree

from engine.library.xpaths import standard_xpath, xpath_problem


@pytest.mark.parametrize(
    ("xpath", "cause"),
    [
        (" ", "is empty"),
        ("/Order/Line[", "has 1 [ but 0 ]"),
        ("Line[@kind='gift]", "quote that is not closed"),
        ("/Order/", "malformed"),
        ("Unit Price", "malformed"),
        ("Line[matches(., 'a')]", "calls matches(), which XPath 1.0 does not have"),
        ("document('other.xml')", "calls document()"),
        ("Line[$n]", "variable"),
        ("sum(Line/Price)", "must find nodes"),
        ("a\x00", "malformed"),
    ],
)
def test_a_bad_xpath_is_explained(xpath, cause):
    assert cause in xpath_problem(xpath)


@pytest.mark.parametrize(
    "xpath",
    [
        "/div/div[div div div = 1]",
        "//or[and and or or not(mod)]",
        "*[* * 2 = 4]",
        "//unit-price[. - 1 > 0]/@id",
        "//div/attribute::id | //text",
        "(//div)[last()]/ancestor-or-self::div/child::text()",
        "//*[@id = 'a/b[c]' or @id = \"2\"]/..",
    ],
)
def test_a_path_means_the_same_without_namespaces(xpath):
    root = etree.fromstring(
        '<div><div id="2"><div>2</div><or><and/></or></div><unit-price id="a/b[c]">2</unit-price><text/></div>'
    )
    assert xpath_problem(xpath) is None
    assert root.xpath(standard_xpath(xpath)) == root.xpath(xpath) != []
