<?xml version="1.0" encoding="utf-8"?>
<brl xmlns="http://schemas.microsoft.com/businessruleslanguage/2002">
  <ruleset name="Checks">
    <!--rule-composer declarations:
ruleset ""
    mode inference

fact Quote
    clr "Motor.Quote, Motor"
    Age: int
    Declined: bool = false
-->
    <version major="1" minor="0" description="" modifiedby="" date="2000-01-01T00:00:00.0000000Z" />
    <configuration />
    <bindings>
      <class ref="Quote" class="Quote" instance="0" instances="16" selectivity="1">
        <assembly>Motor</assembly>
        <namespace>Motor</namespace>
      </class>
    </bindings>
    <rule name="Too young" priority="0" active="true">
      <!--rule-composer rule folder:
Eligibility/Driver
-->
      <if>
        <compare operator="less than">
          <vocabularylink uri="3f0e9bcc-6212-4e6a-853c-e517f157a626" element="1c177bf4-a970-4669-a768-a74d33af190d" />
          <lhs>
            <function>
              <classmember member="get_Age" sideeffects="true">
                <classref ref="Quote" />
              </classmember>
            </function>
          </lhs>
          <rhs>
            <constant>
              <int>18</int>
            </constant>
          </rhs>
        </compare>
      </if>
      <then>
        <function>
          <classmember member="set_Declined" sideeffects="true">
            <classref ref="Quote" />
            <argument>
              <constant>
                <boolean>true</boolean>
              </constant>
            </argument>
          </classmember>
        </function>
      </then>
    </rule>
    <rule name="Too young (else)" priority="0" active="true">
      <!--rule-composer rule folder:
Eligibility/Driver
-->
      <if>
        <not>
          <compare operator="less than">
            <vocabularylink uri="3f0e9bcc-6212-4e6a-853c-e517f157a626" element="1c177bf4-a970-4669-a768-a74d33af190d" />
            <lhs>
              <function>
                <classmember member="get_Age" sideeffects="true">
                  <classref ref="Quote" />
                </classmember>
              </function>
            </lhs>
            <rhs>
              <constant>
                <int>18</int>
              </constant>
            </rhs>
          </compare>
        </not>
      </if>
      <then>
        <function>
          <classmember member="set_Declined" sideeffects="true">
            <classref ref="Quote" />
            <argument>
              <constant>
                <boolean>false</boolean>
              </constant>
            </argument>
          </classmember>
        </function>
      </then>
    </rule>
  </ruleset>
</brl>
<!--rule-composer export f8d9aa72-->
