"""Policies written for the tests, and ways to edit and convert them."""

from dataclasses import replace

from engine.formats.files import read_bytes
from engine.formats.saving import document_bytes
from tests.engine.formats.samples import with_ruleset

NAMESPACE = "http://schemas.microsoft.com/businessruleslanguage/2002"
GREATER = "b276a0f4-12d9-4380-b242-135bbfc5e287"
LESS = "1c177bf4-a970-4669-a768-a74d33af190d"
# Shop.Speed, of the assembly Shop, with the value 2
ENUM = "AAEAAAD/////AQAAAAAAAAAMAgAAAARTaG9wBQEAAAAKU2hvcC5TcGVlZAEAAAAHdmFsdWVfXwAIAgAAAAIAAAAL"

POLICY = f"""\
<?xml version="1.0" encoding="utf-8"?>
<brl xmlns="{NAMESPACE}">
  <vocabulary id="v-1" name="Limits" uri="" description="">
    <version major="1" minor="2" description="" modifiedby="Sales" date="2024-01-01T00:00:00.0000000Z" />
    <vocabularydefinition id="d-1" name="Large" description="">
      <literaldefinition type="decimal">
        <decimal>100</decimal>
      </literaldefinition>
      <formatstring language="en-US" string="a large order" />
    </vocabularydefinition>
  </vocabulary>
  <ruleset name="Parcels">
    <version major="3" minor="0" description="" modifiedby="Sales" date="2023-01-01T00:00:00.0000000Z" />
    <version major="1" minor="4" description="Freight" modifiedby="Sales" date="2024-01-01T00:00:00.0000000Z" />
    <configuration>
      <future depth="9" />
    </configuration>
    <bindings>
      <class ref="Courier" class="Courier" instance="0" instances="16" selectivity="1">
        <assembly>Shop</assembly>
        <!--Shop.dll-->
        <namespace>Shop</namespace>
      </class>
      <class ref="Speed" class="Speed">
        <assembly>Shop</assembly>
        <namespace>Shop</namespace>
      </class>
      <xmldocument ref="xml_7" doctype="Orders" instances="16" selectivity="1" instance="0">
        <selector>/*[local-name()='Order']</selector>
        <schema>order.xsd</schema>
      </xmldocument>
    </bindings>
    <!--before the rule-->
    <rule name="Large" priority="5" active="true" owner="Sales">
      <if>
        <compare operator="greater than">
          <vocabularylink uri="3f0e9bcc-6212-4e6a-853c-e517f157a626" element="{GREATER}" />
          <lhs>
            <function>
              <!--within the test-->
              <vocabularylink uri="v-1" element="d-total" />
              <xmldocumentmember xmldocumentref="xml_7" type="decimal" sideeffects="false">
                <field>Total</field>
                <fieldalias>Total</fieldalias>
              </xmldocumentmember>
            </function>
          </lhs>
          <rhs>
            <constant>
              <vocabularylink uri="v-1" element="d-1" />
              <decimal>100</decimal>
            </constant>
          </rhs>
        </compare>
      </if>
      <then>
        <function>
          <classmember classref="Courier" member="Book" sideeffects="true">
            <argument>
              <constant>
                <object classref="Speed" encoding="base64">{ENUM}</object>
              </constant>
            </argument>
          </classmember>
        </function>
      </then>
      <review by="Sales" />
    </rule>
    <rule name="Busy" priority="0" active="true">
      <if>
        <predicate>
          <classmember member="get_IsBusy" sideeffects="true">
            <classref ref="Courier" />
          </classmember>
        </predicate>
      </if>
      <then>
        <!--nothing yet-->
      </then>
    </rule>
  </ruleset>
</brl>"""

NATIVE = """\
ruleset "Discounts"
    mode inference

fact Basket
    document "Baskets"
    selector "/Basket"
    Total: decimal
    Rate: decimal from "@rate"
    Note: string

fact Buyer
    clr "Shop.Customer, Shop"
    Years: int
    Points: decimal = 0
    Since: datetime

fact Loose
    Value: int
"""


def opened(text, name="a.xml"):
    return read_bytes(text.encode(), name)


def saved(document, keep_drafts=True):
    return document_bytes(document, ".xml", keep_drafts=keep_drafts).decode()


def exported(document):
    return saved(document, keep_drafts=False)


def through_ruleset(document):
    return exported(read_bytes(document_bytes(document, ".ruleset"), "a.ruleset"))


def native(rules):
    return opened(f"{NATIVE}\n{rules}\n", "a.ruleset")


def policy(bindings, condition, actions=""):
    rule = f'<rule name="R"><if>{condition}</if><then>{actions}</then></rule>'
    version = '<version major="1" minor="0" />'
    return f'<brl xmlns="{NAMESPACE}"><ruleset name="P">{version}<bindings>{bindings}</bindings>{rule}</ruleset></brl>'


def with_fact(document, which, **changes):
    facts = document.rulesets[0].facts
    return with_ruleset(
        document, facts=tuple(replace(each, **changes) if each.name == which else each for each in facts)
    )
