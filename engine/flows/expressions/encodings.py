"""The functions of expressions that encode and decode content, and take addresses and forms apart."""

from __future__ import annotations

import base64
import html
import re
from collections.abc import Callable
from typing import Any
from urllib.parse import SplitResult, parse_qsl, quote, unquote, unquote_to_bytes, urlsplit

from engine.facts.json_codec import parse_json
from engine.flows.values import ActionError, dig, expect, joined, member, members_of, text_of, unwrapped, whole, wrapped
from engine.library import characters

_BINARY = "application/octet-stream"
_PORTS = {"http": 80, "https": 443, "ws": 80, "wss": 443, "ftp": 21, "ldap": 389}
_ENTITY = re.compile(r"&(?:lt|gt|amp|quot|apos|#[0-9]{1,7}|#x[0-9A-Fa-f]{1,6});")
_ESCAPE = "_[xX]([0-9A-Fa-f]{4}|00(?:0[0-9A-Fa-f]|10)[0-9A-Fa-f]{4})_"
_PART_NAME = re.compile(r'(?i);\s*name=(?:"([^"]*)"|([^;\s]*))')


def _text(value: Any) -> str:
    return str(expect(value, "The value", str))


def _bytes(value: Any) -> bytes:
    data = unwrapped(value)
    return text_of(value).encode(errors="replace") if data is None else data


def _base64(value: Any) -> str:
    return base64.b64encode(_bytes(value)).decode()


def _from_base64(text: Any) -> bytes:
    try:
        return base64.b64decode("".join(_text(text).split()), validate=True)
    except ValueError:
        raise ActionError("The text is not Base64.") from None


def _uri_component(first: Any, *rest: Any) -> str:
    """The reference gives it one value, but Microsoft's own templates pass several to be joined."""
    return quote(_bytes(joined((first, *rest)) if rest else first), safe="")


def _data_uri(value: Any) -> str:
    media_type = "text/plain;charset=utf-8" if unwrapped(value) is None else text_of(value["$content-type"])
    return f"data:{media_type};base64,{_base64(value)}"


def _from_data_uri(text: Any) -> tuple[bytes, str]:
    head, comma, data = _text(text).partition(",")
    if not comma or head[:5].lower() != "data:":
        raise ActionError('The text is not a data URI, which starts like "data:text/plain;base64,".')
    if head.lower().endswith(";base64"):
        return _from_base64(unquote(data)), head[5:-7] or "text/plain"
    return unquote_to_bytes(_bytes(data)), head[5:] or "text/plain"


def _data_uri_text(text: Any) -> str:
    data, media_type = _from_data_uri(text)
    charset = re.search(r"(?i)charset=([\w-]+)", media_type)
    try:
        return data.decode(charset[1] if charset else "utf-8", errors="replace")
    except (LookupError, ValueError):
        raise ActionError("The data URI's charset is not known.") from None


def _without_mark(value: Any) -> Any:
    if (data := unwrapped(value)) is None:
        return "" if value is None else _text(value).removeprefix("\ufeff")
    return wrapped(re.sub(rb"\A(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)", b"", data), value["$content-type"])


def _xml_name(text: Any) -> str:
    def escaped(found: re.Match[str]) -> str:
        return f"_x{ord(found[0]):0{8 if ord(found[0]) > 0xFFFF else 4}X}_"

    return re.sub(rf"(?={_ESCAPE})_|^[-.\d]|[^\w.:-]", escaped, _text(text))


def _address(text: Any) -> SplitResult:
    try:
        parts = urlsplit(_text(text).strip())
        if parts.scheme and parts.hostname and parts.port != -1:  # reading the port checks it
            return parts
    except ValueError:
        pass
    raise ActionError('The text is not a whole address, such as "https://example.com/path".')


def _port(text: Any) -> int:
    parts = _address(text)
    return _PORTS.get(parts.scheme, -1) if parts.port is None else parts.port


def _path(text: Any) -> str:
    return _address(text).path or "/"


def _query(text: Any) -> str:
    return f"?{query}" if (query := _address(text).query) else ""


def form_values(body: Any, key: Any) -> list[Any]:
    """The values of a form's fields of that name."""
    if (parts := dig(body, "$multipart")) is not None:
        fields = []
        for part in expect(parts, "$multipart", list):
            if name := _PART_NAME.search(text_of(member(members_of(part, "headers"), "Content-Disposition"))):
                fields.append((name[1] or name[2], part.get("body")))
    elif (pairs := dig(body, "$formdata")) is not None:
        fields = [(dig(each, "key"), dig(each, "value")) for each in expect(pairs, "$formdata", list)]
    elif isinstance(body, str) or "urlencoded" in text_of(dig(body, "$content-type")):
        fields = [*parse_qsl(text_of(body), keep_blank_values=True)]
    else:
        raise ActionError("The body is not a form.")
    return [value for name, value in fields if name == _text(key)]


def form_value(body: Any, key: Any) -> Any:
    if len(values := form_values(body, key)) > 1:
        raise ActionError(f'The form has {len(values)} fields named "{key}".')
    return values[0] if values else None


def part_body(body: Any, index: Any) -> Any:
    parts = expect(dig(body, "$multipart"), "The body's $multipart", list)
    return dig(parts[whole(index, "The index", 0, len(parts) - 1)], "body")


ENCODING_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("base64", "encodeBase64"), _base64),
    **dict.fromkeys(("base64ToString", "decodeBase64"), lambda text: _from_base64(text).decode(errors="replace")),
    "base64ToBinary": lambda text: wrapped(_from_base64(text), _BINARY),
    "base64ToJson": lambda text: parse_json(_from_base64(text)),
    "binary": lambda value: wrapped(_bytes(value), _BINARY),
    "trimByteOrderMark": _without_mark,
    "dataUri": _data_uri,
    **dict.fromkeys(("dataUriToBinary", "decodeDataUri"), lambda text: wrapped(*_from_data_uri(text))),
    "dataUriToString": _data_uri_text,
    **dict.fromkeys(("encodeUriComponent", "uriComponent"), _uri_component),
    **dict.fromkeys(("decodeUriComponent", "uriComponentToString"), lambda text: unquote(_text(text))),
    "uriComponentToBinary": lambda text: wrapped(unquote_to_bytes(_bytes(_text(text))), _BINARY),
    "encodeXmlName": _xml_name,
    "decodeXmlName": lambda text: characters.rejoined(re.sub(_ESCAPE, lambda each: chr(int(each[1], 16)), _text(text))),
    "encodeXmlValue": lambda text: html.escape(_text(text)).replace("&#x27;", "&apos;"),
    "decodeXmlValue": lambda text: _ENTITY.sub(lambda each: html.unescape(each[0]), _text(text)),
    "uriScheme": lambda text: _address(text).scheme,
    "uriHost": lambda text: _address(text).hostname,
    "uriPort": _port,
    "uriPath": _path,
    "uriQuery": _query,
    "uriPathAndQuery": lambda text: _path(text) + _query(text),
}
