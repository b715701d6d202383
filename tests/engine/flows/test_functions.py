"""The functions of expressions, names in another letter case, and the Join and Table actions."""

from decimal import Decimal

import pytest

from tests.engine.flows.making import act, flow

BERLIN = "'W. Europe Standard Time'"


def record_of(action, body=None):
    return flow({"A": action}).run(body).actions["A"]


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        (f"convertFromUtc('2026-07-01T10:00:00Z', {BERLIN})", "2026-07-01T12:00:00.0000000"),
        (f"convertToUtc('2026-10-25T02:30:00', {BERLIN})", "2026-10-25T01:30:00.0000000Z"),
        (f"convertTimeZone('2026-01-05T01:00', {BERLIN}, 'Pacific Standard Time', 'D')", "Sunday, January 4, 2026"),
        ("formatDateTime('04/09/2026')", "2026-04-09T00:00:00.0000000"),
        ("formatDateTime('2026-04-09T15:04:00Z', 'g')", "4/9/2026 3:04 PM"),
        ("formatDateTime('2026-04-09', 'D', 'de-DE')", "Donnerstag, 9. April 2026"),
        ("formatDateTime('2026-04-09', 'dddd MMMM d', 'fr-fr')", "jeudi avril 9"),
        ("parseDateTime('09/04/2026', 'fr-fr')", "2026-04-09T00:00:00.0000000"),
        ("parseDateTime('jueves 9 abril 2026', 'es-es')", "2026-04-09T00:00:00.0000000"),
        ("parseDateTime('9 juin 2026', 'fr-fr', 'd MMM yyyy')", "2026-06-09T00:00:00.0000000"),
        ("parseDateTime('9 juin 2026', 'fr-fr', 'd MMMM yyyy')", "2026-06-09T00:00:00.0000000"),
        ("slice(parseDateTime('09/04 10:30', 'fr-fr'), 5, 16)", "04-09T10:30"),
        ("parseDateTime('09042026', 'fr-fr', 'ddMMyyyy')", "2026-04-09T00:00:00.0000000"),
        ("parseDateTime('2026-04-09T01:00:00.0000000Z', 'en-US', 'o')", "2026-04-09T01:00:00.0000000Z"),
        ("subtractFromTime('2026-03-31T00:00:00Z', 1, 'Month')", "2026-02-28T00:00:00.0000000Z"),
        ("startOfMonth('2026-03-31T08:09:10Z')", "2026-03-01T00:00:00.0000000Z"),
        ("startOfHour('2026-03-31T08:09:10Z')", "2026-03-31T08:00:00.0000000Z"),
        ("createArray(dayOfWeek('2026-02-01'), dayOfYear('2026-02-01'))", [0, 32]),
        ("dateDifference('2026-01-03', '2026-01-01')", "-2.00:00:00"),
        ("less(getPastTime(1, 'Day'), getFutureTime(1, 'Hour'))", True),
        ("formatTimeSpan('2:00:00.5', 'g', 'de-DE')", "2:00:00,5"),
        ("formatNumber(-1234.5, 'C', 'de-DE')", "-1.234,50 €"),
        ("formatNumber(1234567, 'N0', 'en-IN')", "12,34,567"),
        ("createArray(float('1.234,5', 'de-DE'), float('1,2,3.-'), float('.5'))", [Decimal("1234.5"), -123, 0.5]),
        (
            "createArray(isInt('-4'), isInt('4.0'), isFloat('1,000.5'), isFloat('x'), isFloat(''))",
            [True, False, True, False, False],
        ),
        ("createArray(pow(3, 4), pow(4, 0.5), pow(2, -1))", [81, 2, 0.5]),
        ("createArray(slice('planet', 1, -2), slice('planet', 9))", ["lan", ""]),
        (
            "createArray(nthIndexOf('a-a-a', 'A', 2), nthIndexOf('a-a-a', 'a', -1), nthIndexOf('a', 'a', -2))",
            [2, 4, -1],
        ),
        ("lastIndexOf('abc', '')", 2),
        ("createArray(strongEquals(2, 2.0), strongEquals('a', null))", [True, False]),
        ("string(trimByteOrderMark(uriComponentToBinary('%EF%BB%BFa')))", "a"),
        ("encodeUriComponent('a/', 1)", "a%2F1"),
        ("chunk('abcde', 2)", ["ab", "cd", "e"]),
        ("reverse(sort(createArray('b', 'C', 'a')))", ["C", "b", "a"]),
        ("sort(createArray('z', 'É', 'f', 'e', 'é'))", ["e", "é", "É", "f", "z"]),
        ("intersection(createArray(3, 1, 3, 2), createArray(2, 3))", [3, 2]),
        ("""mergeObjects(json('{"a": [1, 2]}'), json('{"A": [3], "b": 4}'))""", {"a": [3, 2], "b": 4}),
        ("dataUriToString(dataUri('é'))", "é"),
        ("string(dataUriToBinary('data:,a%20b'))", "a b"),
        ("base64ToJson(encodeBase64('[1]'))", [1]),
        ("encodeXmlName('1 a')", "_x0031__x0020_a"),
        ("decodeXmlName(encodeXmlName('a_x0020_ b'))", "a_x0020_ b"),
        ("decodeXmlValue(encodeXmlValue('<&lt;'))", "<&lt;"),
        ("createArray(uriPort('https://a.example'), uriPathAndQuery('https://a.example?b=1'))", [443, "/?b=1"]),
        ("""json(xml('<?xml version="1.0"?><a/>'))""", {"?xml": {"@version": "1.0"}, "a": None}),
        ("triggerFormDataMultiValues('n')", ["1", "2 3"]),
    ],
)
def test_results(expression, value):
    record = record_of(act("Compose", f"@{expression}"), "n=1&n=2+3")
    assert (record.error, record.outputs) == (None, value)


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        (f"convertToUtc('2026-03-29T02:30:00', {BERLIN})", "skip"),
        ("convertFromUtc('2026-01-01', 'Mars')", "Windows name"),
        ("sort(createArray(1, 'a'))", "together"),
        ("strongEquals(1, '1')", "one type"),
        ("""xml(json('{"a><b/></a><a": 1}'))""", "cannot be a name"),
        ("chunk('a', 0)", "from 1"),
        ("pow(10, 999999999)", "pow()"),
        ("pow(-1, 0.5)", "no number"),
        ("uriPort('https://a.example:x')", "address"),
        ("triggerFormDataValue('n')", "2 fields"),
    ],
)
def test_refusals(expression, cause):
    assert cause in record_of(act("Compose", f"@{expression}"), "n=1&n=2").error["message"]


@pytest.mark.parametrize(
    "action",
    [
        *(act("Compose", f"@{each}(triggerBody())") for each in ("binary", "dataUri", "encodeBase64", "uriComponent")),
        act("Compose", "@chunk(triggerBody()[0].password, 2)"),
        act("Table", {"from": "@triggerBody()", "format": "CSV"}),
    ],
)
def test_a_respelled_secret_stays_hidden(action):
    record = record_of(action, [{"password": 'open"sesame'}])
    assert record.status == "Succeeded" and record.has_secure_outputs


@pytest.mark.parametrize(
    "text",
    [
        '<p:a xmlns:p="u" p:x="&quot;&#10;"><p:b>&lt;1&amp;</p:b><p:b/></p:a>',
        '<a xmlns="u" xmlns:p="u" p:x="1" x="2"><b xml:lang="en">1</b><p:b>2</p:b></a>',
    ],
)
def test_xml_keeps_its_prefixes_through_json(text):
    assert record_of(act("Compose", "@string(xml(json(xml(triggerBody()))))"), text).outputs == text


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("triggerMultipartBody(1)", {"n": 2}),
        ("multipartBody('Form', 0)", "one"),
        ("triggerFormDataValue('note')", {"n": 2}),
        ("formDataValue('Form', 'absent')", None),
        ("formDataMultiValues('Form', 'file')", ["one", "three"]),
        ("triggerMultipartBody(3)", "from 0 to 2"),
        ("formDataValue('Form', 'file')", "2 fields"),
    ],
)
def test_the_parts_of_a_form(expression, value):
    named = (('filename="note"; name="file"', "one"), ("name=note", {"n": 2}), ('name="file"', "three"))
    parts = [{"headers": {"content-disposition": f"form-data; {name}"}, "body": each} for name, each in named]
    actions = {"Form": act("Compose", {"body": "@triggerBody()"}), "A": act("Compose", f"@{expression}", "Form")}
    record = flow(actions).run({"$content-type": "multipart/form-data", "$multipart": parts}).actions["A"]
    assert value in record.error["message"] if record.error else record.outputs == value


def test_names_match_in_any_letter_case():
    loop = act("Foreach", None, "list", foreach="@outputs('LIST')", actions={"B": act("Compose", "@items('each')")})
    assert flow({"List": act("Compose", [7]), "Each": loop}).run().actions["B"].outputs == 7


def test_join():
    assert record_of(act("Join", {"from": [1, "a"], "joinWith": "; "})).outputs == {"body": "1; a"}


def test_csv_keeps_text_as_text():
    record = record_of(act("Table", {"from": [{"a": "=1+1", "b": -2}, {"c": 'x,"y"'}], "format": "csv"}))
    assert record.outputs["body"] == 'a,b,c\r\n\'=1+1,-2,\r\n,,"x,""y"""\r\n'


def test_html_keeps_text_as_text():
    record = record_of(
        act("Table", {"from": ["<b>"], "format": "HTML", "columns": [{"header": "&", "value": "@item()"}]})
    )
    rows = "<thead><tr><th>&amp;</th></tr></thead><tbody><tr><td>&lt;b&gt;</td></tr></tbody>"
    assert record.outputs["body"] == f"<table>{rows}</table>"
