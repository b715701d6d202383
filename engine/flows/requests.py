"""From an Http action's inputs to a request. A simulated run builds it too, and so meets the same faults."""

from __future__ import annotations

import base64
import re
import uuid
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any
from urllib.parse import quote, unquote, urlencode, urljoin, urlsplit

from engine.flows.values import Failure, compact_json, expect, key_in, one_of, text_of, unwrapped

METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS")

_NAME = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
_CONTROL = re.compile("[\x00-\x08\x0a-\x1f\x7f\x85\u2028\u2029]")
_FRAMING = ("content-length", "transfer-encoding")  # worked out from the body
_NAMED = {*range(200, 207), *range(300, 308), *range(400, 418), 426, *range(500, 506)} - {306}  # by .NET Framework
_NAMES = {200: "OK", 413: "RequestEntityTooLarge", 414: "RequestUriTooLong", 416: "RequestedRangeNotSatisfiable"}


@dataclass(frozen=True, slots=True, repr=False)
class Request:
    method: str
    uri: str
    headers: dict[str, str]
    content: bytes | None = None

    def poll(self, location: str, asked: Request) -> Request:
        """Asks after this request's progress. Its headers go only to the server that they were meant for."""
        try:
            uri = _address(urljoin(asked.uri, location))
        except ValueError:
            raise Failure("The service named a Location that is not an address.") from None
        headers = self.headers if _origin(uri) == _origin(self.uri) else {}
        return Request("GET", uri, {name: each for name, each in headers.items() if name.lower() != "content-type"})


def status_name(status: int) -> str:
    if status not in _NAMED:
        return str(status)
    return _NAMES.get(status) or HTTPStatus(status).name.title().replace("_", "")


def checked_headers(given: Any) -> dict[str, str]:
    headers = {name: text_of(each) for name, each in expect({} if given is None else given, "headers", dict).items()}
    for name, value in headers.items():
        if not _NAME.fullmatch(name):
            raise Failure("A header's name may hold only letters, digits and marks such as -.", "InvalidHeader")
        if _CONTROL.search(value):
            raise Failure(f"The header {name} holds a line break or another control character.", "InvalidHeader")
    return {name: value.strip(" \t") for name, value in headers.items()}


def request_of(inputs: dict[str, Any]) -> Request:
    address = urlsplit(_address(inputs["uri"]))
    queries = expect(inputs.get("queries") or {}, "queries", dict)
    added = urlencode({name: text_of(each) for name, each in queries.items()}, quote_via=quote, errors="replace")
    user, _, server = address.netloc.rpartition("@")
    uri = address._replace(netloc=server, query="&".join(filter(None, (address.query, added))), fragment="").geturl()
    headers = {
        name: each for name, each in checked_headers(inputs.get("headers")).items() if name.lower() not in _FRAMING
    }
    own = {"Cookie": inputs.get("cookie"), "Authorization": _authorization(inputs.get("authentication"), user)}
    content, own["Content-Type"] = _content(inputs.get("body"), headers.get(key_in(headers, "Content-Type") or "", ""))
    for name, value in checked_headers({name: each for name, each in own.items() if each}).items():
        headers[key_in(headers, name) or name] = value
    return Request(one_of(inputs["method"], "method", METHODS), uri, headers, content)


def _address(uri: Any) -> str:
    try:
        scheme, host, _ = _origin(expect(uri, "uri", str))
    except ValueError:
        scheme = host = ""
    if scheme not in ("http", "https") or not host or _CONTROL.search(uri):
        raise Failure("The address must start with http:// or https://, name a server and be one line.", "InvalidUri")
    return str(uri).strip()


def _origin(uri: str) -> tuple[str, str | None, int]:
    address = urlsplit(uri)
    return address.scheme, address.hostname, address.port or (443 if address.scheme == "https" else 80)


def _authorization(given: Any, user: str) -> str | None:
    if given is None:
        name, _, password = user.partition(":")
        return _basic(unquote(name), unquote(password)) if user else None
    type_ = str(expect(given, "authentication", dict).get("type")).lower()
    if type_ == "basic":
        return _basic(text_of(given.get("username")), text_of(given.get("password")))
    return text_of(given.get("value")) if type_ == "raw" else None


def check_can_authenticate(given: Any) -> None:
    if given is not None and str(given.get("type")).lower() not in ("basic", "raw", "none"):
        cause = f"Only Basic and Raw authentication work outside Azure, not {given.get('type')}."
        raise Failure(cause, "UnsupportedAuthentication")


def _basic(name: str, password: str) -> str:
    return "Basic " + base64.b64encode(f"{name}:{password}".encode(errors="replace")).decode()


def _content(body: Any, stated: str) -> tuple[bytes | None, str]:
    if body is None:
        return None, stated
    if (data := unwrapped(body)) is not None:
        return data, stated or text_of(body["$content-type"])
    if isinstance(body, dict) and "$multipart" in body:
        return _multipart(body["$multipart"], text_of(body.get("$content-type")) or stated)
    if isinstance(body, dict) and "$formdata" in body:
        fields = [expect(each, "Each item of $formdata", dict) for each in expect(body["$formdata"], "$formdata", list)]
        pairs = [(expect(each.get("key"), "Its key", str), text_of(each.get("value"))) for each in fields]
        return urlencode(pairs, errors="replace").encode(), stated or "application/x-www-form-urlencoded"
    if isinstance(body, dict) and key_in(body, "$content-type"):
        raise Failure("Beside $content-type, a body has one of $content, $multipart and $formdata, in lower case.")
    if isinstance(body, str):
        return body.encode(errors="replace"), stated or "text/plain; charset=utf-8"
    return compact_json(body).encode(), stated or "application/json; charset=utf-8"


def _multipart(parts: Any, stated: str) -> tuple[bytes, str]:
    media_type, boundary = stated.partition(";")[0].strip(), uuid.uuid4().hex
    if not media_type.lower().startswith("multipart/"):
        raise Failure('A body with $multipart needs a $content-type such as "multipart/form-data".')
    lines = []
    for part in expect(parts, "$multipart", list):
        if not expect(part, "Each item of $multipart", dict).keys() <= {"headers", "body"}:
            raise Failure("Each item of $multipart has only headers and body.")
        headers, body = checked_headers(part.get("headers")), part.get("body")
        key = key_in(headers, "Content-Type") or "Content-Type"
        if isinstance(body, dict | list):
            content, headers[key] = _content(body, headers.get(key, ""))
        else:
            content = text_of(body).encode(errors="replace")
        head = [f"--{boundary}", *(f"{name}: {each}" for name, each in headers.items()), ""]
        lines += [*(each.encode(errors="replace") for each in head), content or b""]
    others = re.sub(r';\s*boundary=("[^"]*"|[^;]*)', "", stated, flags=re.IGNORECASE)
    return b"\r\n".join([*lines, f"--{boundary}--".encode(), b""]), f"{others}; boundary={boundary}"
