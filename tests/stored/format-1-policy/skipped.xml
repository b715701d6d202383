<?xml version="1.0" encoding="utf-8"?>
<brl xmlns="http://schemas.microsoft.com/businessruleslanguage/2002">
  <ruleset name="Claims">
    <!--rule-composer declarations:
ruleset ""
    mode inference

fact Head
    document "Acme.Claim"
    selector "/Head"
    Points: decimal from "Points"
-->
    <version major="1" minor="0" description="" modifiedby="" date="2000-01-01T00:00:00.0000000Z" />
    <configuration />
    <bindings>
      <xmldocument ref="xml_0" doctype="Acme.Claim" instances="16" selectivity="1" instance="0">
        <selector>/Head</selector>
        <schema />
      </xmldocument>
    </bindings>
    <rule name="Bonus" priority="0" active="true">
      <!--rule-composer rule 6bd307fd:
ruleset ""

rule ""
    if Head.Points > 10
    then Head.Points = Head.Points * 2
-->
      <if>
        <compare operator="equal">
          <vocabularylink uri="3f0e9bcc-6212-4e6a-853c-e517f157a626" element="05703dd9-1111-40b8-890d-ad7bfc45a925" />
          <lhs>
            <constant>
              <int>1</int>
            </constant>
          </lhs>
          <rhs>
            <constant>
              <int>0</int>
            </constant>
          </rhs>
        </compare>
      </if>
      <then />
    </rule>
    <rule name="Bands row 1" priority="0" active="true">
      <!--rule-composer rule 6bd307fd:
ruleset ""

rule ""
    if Head.Points < 0
    then Head.Points = Head.Points * -1
-->
      <if>
        <compare operator="equal">
          <vocabularylink uri="3f0e9bcc-6212-4e6a-853c-e517f157a626" element="05703dd9-1111-40b8-890d-ad7bfc45a925" />
          <lhs>
            <constant>
              <int>1</int>
            </constant>
          </lhs>
          <rhs>
            <constant>
              <int>0</int>
            </constant>
          </rhs>
        </compare>
      </if>
      <then />
    </rule>
  </ruleset>
</brl>
<!--rule-composer terms and tables:
ruleset ""
    detail "Bands row 1" "1 69ff9813"
table "Bands"
    | if Head.Points | then Head.Points |
    | < 0            | Head.Points * -1 |
-->
