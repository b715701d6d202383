"""Policies whose rules link to a vocabulary."""

import re

from lxml import etree

from engine.formats.files import read_bytes
from tests.engine.formats.brl.samples import exported, opened
from tests.support import STORED, document, rule

SKIPPED = STORED / "format-1-policy/skipped.xml"
HEAD = """fact Head
    document "Acme.Schemas.Claim"
    selector "/*[local-name()='Claim' and namespace-uri()='urn:acme:claim']/*[local-name()='Head']"
    Points: decimal
    Days: int
    State: string
"""
BONUS = rule('Head.Points > 10 and Head.State == "New"', "Head.Points = Head.Points + 5", name="Bonus")


def policy(body=HEAD + BONUS):
    return opened(re.sub(r"(?s)<!--rule-composer.*?-->", "", exported(document(body, "mode inference"))))


LIMITS = """vocabulary "Acme limits"
    version 1.0
    id "c7a9a368-1b3f-5ba3-aa15-dd06a96981e6"
definition "Cap"
    id "cap"
    reads "the cap"
    type "int"
    constant "{}"
definition "Days"
    id "days"
    reads "the days"
    document "Acme.Schemas.Claim"
    selector "/*[local-name()='Claim' and namespace-uri()='urn:acme:claim']/*[local-name()='Head']"
    member "*[local-name()='Days'] | @*[local-name()='Days']"
    type "int"
"""
LATE = 'rule "Late"\n    detail "link 15" "c7a9a368-1b3f-5ba3-aa15-dd06a96981e6 cap"\n    if Head.Days > 15\n'


def write_limits(folder, cap):
    (folder / "Acme limits.xml").write_text(exported(read_bytes(LIMITS.format(cap).encode(), "a.ruleset")))


def capped(folder):
    write_limits(folder, 15)
    (path := folder / "policy.xml").write_text(exported(policy(HEAD + LATE + '    then Head.State = "Late"\n')))
    return path


def links_in(text, name):
    (element,) = etree.XML(text.encode()).iterfind(f".//{{*}}rule[@name='{name}']")
    holders = element.iter("{*}constant", "{*}function")
    return [next((link.get("element") for link in each.iterfind("{*}vocabularylink")), "") for each in holders]
