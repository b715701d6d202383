<?xml version="1.0" encoding="utf-8"?>
<brl xmlns="http://schemas.microsoft.com/businessruleslanguage/2002">
  <ruleset name="Product returns">
    <version major="1" minor="0" description="Works out the refund for the items in a return." modifiedby="" date="2000-01-01T00:00:00.0000000Z" />
    <configuration />
    <bindings>
      <xmldocument ref="xml_0" doctype="Shop.Return" instances="16" selectivity="1" instance="0">
        <selector>/Return</selector>
        <schema />
      </xmldocument>
      <xmldocument ref="xml_1" doctype="Shop.Return" instances="16" selectivity="1" instance="0">
        <selector>/Return/Item</selector>
        <schema />
      </xmldocument>
      <xmldocument ref="xml_2" doctype="Shop.Return" instances="16" selectivity="1" instance="0">
        <selector>/Return/Decision</selector>
        <schema />
      </xmldocument>
    </bindings>
    <rule name="Refund sealed items" priority="20" active="true">
      <if>
        <and>
          <compare operator="less than or equal to">
            <vocabularylink uri="3f0e9bcc-6212-4e6a-853c-e517f157a626" element="d4eb2deb-06d3-42c4-af49-ceb21331b1cc" />
            <lhs>
              <function>
                <xmldocumentmember xmldocumentref="xml_0" type="int" sideeffects="false">
                  <field>Days</field>
                  <fieldalias>DaysSinceSale</fieldalias>
                </xmldocumentmember>
              </function>
            </lhs>
            <rhs>
              <constant>
                <int>30</int>
              </constant>
            </rhs>
          </compare>
          <compare operator="equal">
            <vocabularylink uri="3f0e9bcc-6212-4e6a-853c-e517f157a626" element="05703dd9-1111-40b8-890d-ad7bfc45a925" />
            <lhs>
              <function>
                <xmldocumentmember xmldocumentref="xml_1" type="boolean" sideeffects="false">
                  <field>Opened</field>
                  <fieldalias>IsOpened</fieldalias>
                </xmldocumentmember>
              </function>
            </lhs>
            <rhs>
              <constant>
                <boolean>false</boolean>
              </constant>
            </rhs>
          </compare>
        </and>
      </if>
      <then>
        <function>
          <xmldocumentmember xmldocumentref="xml_1" type="decimal" sideeffects="true">
            <field>Refund</field>
            <fieldalias>Refund</fieldalias>
            <argument>
              <function>
                <xmldocumentmember xmldocumentref="xml_1" type="decimal" sideeffects="false">
                  <field>@price</field>
                  <fieldalias>Price</fieldalias>
                </xmldocumentmember>
              </function>
            </argument>
          </xmldocumentmember>
        </function>
      </then>
    </rule>
    <rule name="Flat refund if opened" priority="20" active="true">
      <if>
        <and>
          <compare operator="less than or equal to">
            <vocabularylink uri="3f0e9bcc-6212-4e6a-853c-e517f157a626" element="d4eb2deb-06d3-42c4-af49-ceb21331b1cc" />
            <lhs>
              <function>
                <xmldocumentmember xmldocumentref="xml_0" type="int" sideeffects="false">
                  <field>Days</field>
                  <fieldalias>DaysSinceSale</fieldalias>
                </xmldocumentmember>
              </function>
            </lhs>
            <rhs>
              <constant>
                <int>30</int>
              </constant>
            </rhs>
          </compare>
          <compare operator="equal">
            <vocabularylink uri="3f0e9bcc-6212-4e6a-853c-e517f157a626" element="05703dd9-1111-40b8-890d-ad7bfc45a925" />
            <lhs>
              <function>
                <xmldocumentmember xmldocumentref="xml_1" type="boolean" sideeffects="false">
                  <field>Opened</field>
                  <fieldalias>IsOpened</fieldalias>
                </xmldocumentmember>
              </function>
            </lhs>
            <rhs>
              <constant>
                <boolean>true</boolean>
              </constant>
            </rhs>
          </compare>
        </and>
      </if>
      <then>
        <function>
          <xmldocumentmember xmldocumentref="xml_1" type="decimal" sideeffects="true">
            <field>Refund</field>
            <fieldalias>Refund</fieldalias>
            <argument>
              <constant>
                <decimal>25</decimal>
              </constant>
            </argument>
          </xmldocumentmember>
        </function>
      </then>
    </rule>
    <rule name="Add up the refunds" priority="10" active="true">
      <if>
        <compare operator="less than or equal to">
          <vocabularylink uri="3f0e9bcc-6212-4e6a-853c-e517f157a626" element="d4eb2deb-06d3-42c4-af49-ceb21331b1cc" />
          <lhs>
            <function>
              <xmldocumentmember xmldocumentref="xml_0" type="int" sideeffects="false">
                <field>Days</field>
                <fieldalias>DaysSinceSale</fieldalias>
              </xmldocumentmember>
            </function>
          </lhs>
          <rhs>
            <constant>
              <int>30</int>
            </constant>
          </rhs>
        </compare>
      </if>
      <then>
        <function>
          <xmldocumentmember xmldocumentref="xml_2" type="decimal" sideeffects="true">
            <field>Total</field>
            <fieldalias>Total</fieldalias>
            <argument>
              <arithmetic operator="add">
                <vocabularylink uri="aee857f2-09d5-4615-a96c-87041791ec42" element="e49242c4-4f9c-42a5-b382-6c510652a75e" />
                <lhs>
                  <function>
                    <xmldocumentmember xmldocumentref="xml_2" type="decimal" sideeffects="false">
                      <field>Total</field>
                      <fieldalias>Total</fieldalias>
                    </xmldocumentmember>
                  </function>
                </lhs>
                <rhs>
                  <function>
                    <xmldocumentmember xmldocumentref="xml_1" type="decimal" sideeffects="false">
                      <field>Refund</field>
                      <fieldalias>Refund</fieldalias>
                    </xmldocumentmember>
                  </function>
                </rhs>
              </arithmetic>
            </argument>
          </xmldocumentmember>
        </function>
        <function>
          <xmldocumentmember xmldocumentref="xml_2" type="string" sideeffects="true">
            <field>Status</field>
            <fieldalias>Status</fieldalias>
            <argument>
              <constant>
                <string>Refund</string>
              </constant>
            </argument>
          </xmldocumentmember>
        </function>
        <update>
          <vocabularylink uri="aee857f2-09d5-4615-a96c-87041791ec42" element="57517cc6-6bb7-46eb-99eb-a1fdddd5d2f6" />
          <object>
            <reference>
              <xmldocumentref ref="xml_2" />
            </reference>
          </object>
        </update>
      </then>
    </rule>
    <rule name="Review large refunds" priority="0" active="true">
      <if>
        <compare operator="greater than">
          <vocabularylink uri="3f0e9bcc-6212-4e6a-853c-e517f157a626" element="b276a0f4-12d9-4380-b242-135bbfc5e287" />
          <lhs>
            <function>
              <xmldocumentmember xmldocumentref="xml_2" type="decimal" sideeffects="false">
                <field>Total</field>
                <fieldalias>Total</fieldalias>
              </xmldocumentmember>
            </function>
          </lhs>
          <rhs>
            <constant>
              <decimal>150</decimal>
            </constant>
          </rhs>
        </compare>
      </if>
      <then>
        <function>
          <xmldocumentmember xmldocumentref="xml_2" type="string" sideeffects="true">
            <field>Status</field>
            <fieldalias>Status</fieldalias>
            <argument>
              <constant>
                <string>Review</string>
              </constant>
            </argument>
          </xmldocumentmember>
        </function>
      </then>
    </rule>
    <rule name="Refuse late returns" priority="0" active="true">
      <if>
        <compare operator="greater than">
          <vocabularylink uri="3f0e9bcc-6212-4e6a-853c-e517f157a626" element="b276a0f4-12d9-4380-b242-135bbfc5e287" />
          <lhs>
            <function>
              <xmldocumentmember xmldocumentref="xml_0" type="int" sideeffects="false">
                <field>Days</field>
                <fieldalias>DaysSinceSale</fieldalias>
              </xmldocumentmember>
            </function>
          </lhs>
          <rhs>
            <constant>
              <int>30</int>
            </constant>
          </rhs>
        </compare>
      </if>
      <then>
        <function>
          <xmldocumentmember xmldocumentref="xml_2" type="string" sideeffects="true">
            <field>Status</field>
            <fieldalias>Status</fieldalias>
            <argument>
              <constant>
                <string>Too late</string>
              </constant>
            </argument>
          </xmldocumentmember>
        </function>
      </then>
    </rule>
  </ruleset>
</brl>
