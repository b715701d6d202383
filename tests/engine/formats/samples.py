"""Small `.rules` files, and edits to documents."""

from dataclasses import replace

from engine.formats.files import read_bytes
from engine.formats.saving import document_bytes
from engine.language.syntax.parser import parse_actions, parse_condition
from engine.language.syntax.printer import Printer

WORKFLOW = "http://schemas.microsoft.com/winfx/2006/xaml/workflow"
ASSEMBLY = "Version=2.0.0.0, Culture=neutral, PublicKeyToken=b77a5c561934e089"
NAMESPACES = (
    f'xmlns="{WORKFLOW}" xmlns:x="http://schemas.microsoft.com/winfx/2006/xaml" xmlns:v="urn:vendor" '
    f'xmlns:c="clr-namespace:System.CodeDom;Assembly=System, {ASSEMBLY}" '
    f'xmlns:s="clr-namespace:System;Assembly=mscorlib, {ASSEMBLY}"'
)


def element(name, attributes="", **held):
    inner = "".join(f"<{name}.{each}>{content}</{name}.{each}>" for each, content in held.items())
    return f"<{name} {attributes}>{inner}</{name}>"


def value(kind, text):
    return element("c:CodePrimitiveExpression", Value=f"<s:{kind}>{text}</s:{kind}>")


def member(name, kind="Property", target="<c:CodeThisReferenceExpression />"):
    return element(f"c:Code{kind}ReferenceExpression", f'{kind}Name="{name}"', TargetObject=target)


def type_reference(name):
    return f'<c:CodeTypeReferenceExpression Type="{name}" />'


def binary(operator, left, right):
    return element("c:CodeBinaryOperatorExpression", f'Operator="{operator}"', Right=right, Left=left)


def assignment(left, right):
    return element("RuleStatementAction", CodeDomStatement=element("c:CodeAssignStatement", Left=left, Right=right))


def condition(expression, name="{x:Null}"):
    return element("RuleExpressionCondition", f'Name="{name}"', Expression=expression)


def rule(name, test, actions="", attributes=""):
    held = {"ThenActions": actions} if actions else {}
    return element("Rule", f'Name="{name}" {attributes}', Condition=condition(test), **held)


def rules_file(*rules):
    listed = "".join(f"\n    {each}" for each in rules)
    return f'<RuleSet Name="Set" {NAMESPACES}>\n  <RuleSet.Rules>{listed}\n  </RuleSet.Rules>\n</RuleSet>\n'


def opened(text, name="test.rules"):
    return read_bytes(text.encode(), name)


def saved(document, ending=".rules", **options):
    return document_bytes(document, ending, **options).decode()


def with_ruleset(document, **changes):
    return replace(document, rulesets=(replace(document.rulesets[0], **changes), *document.rulesets[1:]))


def with_rule(document, index=0, **changes):
    """Clauses are given as text."""
    for name, parse in (("condition", parse_condition), ("then", parse_actions), ("otherwise", parse_actions)):
        if name in changes:
            changes[name] = parse(changes[name])
    rules = list(document.rulesets[0].rules)
    rules[index] = replace(rules[index], **changes)
    return with_ruleset(document, rules=tuple(rules))


def clause_texts(document, index=0):
    ruleset = document.rulesets[0]
    return tuple(map(Printer(ruleset).text, ruleset.rules[index].clauses.values()))
