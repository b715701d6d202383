import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

from engine.facts.xml.documents import XmlDocument
from engine.model.errors import FileError
from engine.model.types import STRING, FactMember

ODD = (
    "<?xml version='1.0' encoding='ENCODING' standalone = 'no' ?>\r\n<!-- it's <first> -->\r\n"
    '<!DOCTYPE p:a SYSTEM "absent.dtd">\r\n'
    "<p:a xmlns:p='urn:p'\r\n     xmlns=\"urn:d\" one = 'é&#233;>' >\r\n"
    "\t<b><![CDATA[<it's>]]>&#x41;&apos;</b >\n<c/><d></d><e />\r\n"
    '<?go "on ?><f xmlns="" p:two="2" xml:lang="en">x<!-- c -->y</f><V>old</V>\r\n</p:a>\r\n<!-- last -->'
)


@pytest.mark.parametrize(
    ("declared", "codec", "mark", "euro"),
    [
        ("UTF-8", "utf-8", "", "€"),
        ("utf-8", "utf-8", "\ufeff", "€"),
        ("utf-16", "utf-16-le", "\ufeff", "€"),
        ("utf-16", "utf-16-be", "\ufeff", "€"),
        ("utf-16", "utf-16-le", "", "€"),
        ("utf-32", "utf-32-le", "\ufeff", "€"),
        ("ISO-8859-1", "latin-1", "", "&#8364;"),
    ],
)
def test_only_what_was_written_changes(declared, codec, mark, euro):
    text = mark + ODD.replace("ENCODING", declared)
    document = XmlDocument(text.encode(codec))
    assert document.encoded() == text.encode(codec)
    node = document.root_fact()
    node.write(FactMember("V", STRING), "€\n")
    node.write(FactMember("one", STRING), "'\"")
    node.write(FactMember("e", STRING), "1")
    expected = text.replace("old", f"{euro}\r\n").replace("é&#233;>", '&apos;"').replace("<e />", "<e>1</e>")
    assert document.encoded() == expected.encode(codec)
    assert document.text() == expected.removeprefix(mark)


def test_text_is_not_decoded_again():
    text = '<?xml version="1.0" encoding="utf-16"?><a>é</a>'
    assert (XmlDocument(text).root.text, XmlDocument(text).text()) == ("é", text)


def _move(element, other):
    if element is not other and element not in other.iterancestors():
        other.append(element)


EDITS = (
    lambda element, _, text: setattr(element, "text", text),
    lambda element, _, text: element.getparent() is None or setattr(element, "tail", text),
    lambda element, _, text: element.set("one", text),
    lambda element, _, text: element.set("{urn:new}two", text),
    lambda element, *_: element.attrib.clear(),
    lambda element, *_: etree.SubElement(element, "{urn:new}g"),
    lambda element, *_: etree.SubElement(element, "plain"),
    lambda element, *_: element.append(etree.Comment("new")),
    lambda element, *_: len(element) and element.remove(element[0]),
    lambda element, *_: setattr(element, "tag", "{urn:p}renamed"),
    lambda element, other, _: _move(element, other),
)


def content(element):
    return element.tag, dict(element.attrib), element.text or "", [(content(each), each.tail or "") for each in element]


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.lists(st.tuples(st.sampled_from(EDITS), st.integers(0, 9), st.integers(0, 9), st.text("a <&>'\"\r\n\t]€"))))
def test_whatever_a_host_does_to_the_tree_is_written(edits):
    document = XmlDocument(ODD.replace("ENCODING", "us-ascii").replace("é", "e"))
    for edit, first, second, text in edits:
        elements = list(document.root.iter("*"))
        edit(elements[first % len(elements)], elements[second % len(elements)], text)
    assert content(XmlDocument(document.encoded()).root) == content(document.root)


@pytest.mark.parametrize(
    "text",
    [
        '<!DOCTYPE a [<!ENTITY e SYSTEM "secret.txt">]><a>&e;</a>',
        '<!-- c --><!DOCTYPE a [<!ENTITY e "text">]><a b="&e;"/>',
        '<!DOCTYPE a SYSTEM "entities.dtd"><a>&e;</a>',
        '<!DOCTYPE a SYSTEM "entities.dtd"><a b="&e;"/>',
    ],
)
def test_entities_are_refused(text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "secret.txt").write_text("secret")
    (tmp_path / "entities.dtd").write_text('<!ENTITY e "secret">')
    with pytest.raises(FileError, match="DTD, which is never read"):
        XmlDocument(text)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"<a>\n<b></a>", "a.xml:2:8: The XML is malformed"),
        (b"", "The XML is malformed"),
        (b"<a>\xe9</a>", "cannot be read as utf-8"),
        (b'<?xml version="1.0" encoding="utf-16"?><a/> ', "cannot be read as utf-16"),
        (b'<?xml version="1.0" encoding="martian"?><a/>', "cannot be read as martian"),
        (b"<a>" * 1000 + b"</a>" * 1000, "The XML is malformed"),
    ],
    ids=range(6),
)
def test_bad_xml_names_the_place(data, message):
    with pytest.raises(FileError) as caught:
        XmlDocument(data, file="a.xml")
    assert message in str(caught.value)
