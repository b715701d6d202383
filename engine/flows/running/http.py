"""HTTP for flows: the request that an action's inputs make, and the answer to it, live or simulated.

A simulated run builds its requests too, and so meets the same faults.
"""

from __future__ import annotations

import base64
import logging
import re
import uuid
from contextlib import aclosing, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from decimal import Decimal
from http import HTTPStatus
from typing import TYPE_CHECKING, Any, Literal
from urllib.parse import quote, unquote, urlencode, urljoin, urlsplit

from engine.facts.json_codec import parse_json
from engine.flows.values import (
    ActionError,
    compact_json,
    expect,
    from_python,
    key_in,
    one_of,
    text_of,
    unwrapped,
    whole,
    wrapped,
)
from engine.model.errors import RuleError

if TYPE_CHECKING:
    import httpx2

_KEYS = ("statusCode", "body", "headers", "seconds")  # of an answer

METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS")

_NAME = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
_CONTROL = re.compile("[\x00-\x08\x0a-\x1f\x7f\x85\u2028\u2029]")
_FRAMING = ("content-length", "transfer-encoding")  # worked out from the body
_NAMED = {*range(200, 207), *range(300, 308), *range(400, 418), 426, *range(500, 506)} - {306}  # by .NET Framework
_NAMES = {200: "OK", 413: "RequestEntityTooLarge", 414: "RequestUriTooLong", 416: "RequestedRangeNotSatisfiable"}

MAX_RESPONSE = 5_000_000  # bytes, once unpacked; binary content still fits in a value as Base64

# The library logs each address, with whatever key its query holds, so its log is silenced for our own calls.
_is_ours = ContextVar("is_ours", default=False)
logging.getLogger("httpx2").addFilter(lambda _: not _is_ours.get())


@dataclass(frozen=True, slots=True)
class HttpAnswer:
    """What a service says to one attempt, whether it really does or the analyst chose it."""

    status: int = 200
    body: Any = None
    headers: dict[str, str] = field(default_factory=dict)
    seconds: float = 0  # how long a simulated answer takes
    silence: Literal["", "timeout", "unreachable"] = ""  # why there is no answer
    cause: str = ""  # more about that


def read_answers(given: Any) -> tuple[HttpAnswer, ...]:
    """Reads one answer or a list: a status, "timeout", "unreachable" or `{statusCode, body, headers, seconds}`."""
    return tuple(_answer(from_python(each)) for each in (given if isinstance(given, list | tuple) else [given]))


def _answer(given: Any) -> HttpAnswer:
    if given in ("timeout", "unreachable"):
        return HttpAnswer(silence=given)
    if type(given) is int:
        given = {"statusCode": given}
    if not isinstance(given, dict) or not given.keys() <= set(_KEYS):
        raise ActionError(f'An answer is a status such as 503, "timeout", "unreachable", or has {", ".join(_KEYS)}.')
    headers = expect(given.get("headers", {}), "An answer's headers", dict)
    seconds = expect(given.get("seconds", 0), "An answer's seconds", int, Decimal)
    if not 0 <= seconds <= 86_400:
        raise ActionError("An answer's seconds must be from 0 to 86,400.")
    status = whole(given.get("statusCode", 200), "An answer's statusCode", 200, 599)
    return HttpAnswer(status, given.get("body"), _texts(headers), float(seconds))


def _texts(members: dict[str, Any]) -> dict[str, str]:
    return {name: text_of(each) for name, each in members.items()}


@dataclass(frozen=True, slots=True, repr=False)
class HttpRequest:
    """A request that is ready to send."""

    method: str
    uri: str
    headers: dict[str, str]
    content: bytes | None = None

    def poll(self, location: str, asked: HttpRequest) -> HttpRequest:
        """The request that asks after this one's progress. Headers go only to the server that they were meant for."""
        try:
            uri = _address(urljoin(asked.uri, location))
        except ValueError:
            raise ActionError("The service named a Location that is not an address.") from None
        headers = self.headers if _origin(uri) == _origin(self.uri) else {}
        return HttpRequest("GET", uri, {name: each for name, each in headers.items() if name.lower() != "content-type"})


def status_name(status: int) -> str:
    """The name that .NET gives the status, such as NotFound, or else its number."""
    if status not in _NAMED:
        return str(status)
    return _NAMES.get(status) or HTTPStatus(status).name.title().replace("_", "")


def checked_headers(given: Any) -> dict[str, str]:
    headers = _texts(expect({} if given is None else given, "headers", dict))
    for name, value in headers.items():
        if not _NAME.fullmatch(name):
            raise ActionError("A header's name may hold only letters, digits and marks such as -.", "InvalidHeader")
        if _CONTROL.search(value):
            raise ActionError(f"The header {name} holds a line break or another control character.", "InvalidHeader")
    return {name: value.strip(" \t") for name, value in headers.items()}


def request_of(inputs: dict[str, Any]) -> HttpRequest:
    address = urlsplit(_address(inputs["uri"]))
    queries = expect(inputs.get("queries") or {}, "queries", dict)
    added = urlencode(_texts(queries), quote_via=quote, errors="replace")
    user, _, server = address.netloc.rpartition("@")
    uri = address._replace(netloc=server, query="&".join(filter(None, (address.query, added))), fragment="").geturl()
    stated = checked_headers(inputs.get("headers"))
    headers = {name: each for name, each in stated.items() if name.lower() not in _FRAMING}
    own = {"Cookie": inputs.get("cookie"), "Authorization": _authorization(inputs.get("authentication"), user)}
    content, own["Content-Type"] = _content(inputs.get("body"), headers.get(key_in(headers, "Content-Type") or "", ""))
    for name, value in checked_headers({name: each for name, each in own.items() if each}).items():
        headers[key_in(headers, name) or name] = value
    return HttpRequest(one_of(inputs["method"], "method", METHODS), uri, headers, content)


def _address(uri: Any) -> str:
    try:
        scheme, host, _ = _origin(expect(uri, "uri", str))
    except ValueError:
        scheme = host = ""
    if scheme not in ("http", "https") or not host or _CONTROL.search(uri):
        raise ActionError(
            "The address must start with http:// or https://, name a server and be one line.", "InvalidUri"
        )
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
        raise ActionError(cause, "UnsupportedAuthentication")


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
        raise ActionError("Beside $content-type, a body has one of $content, $multipart and $formdata, in lower case.")
    if isinstance(body, str):
        return body.encode(errors="replace"), stated or "text/plain; charset=utf-8"
    return compact_json(body).encode(), stated or "application/json; charset=utf-8"


def _multipart(parts: Any, stated: str) -> tuple[bytes, str]:
    media_type, boundary = stated.partition(";")[0].strip(), uuid.uuid4().hex
    if not media_type.lower().startswith("multipart/"):
        raise ActionError('A body with $multipart needs a $content-type such as "multipart/form-data".')
    lines = []
    for part in expect(parts, "$multipart", list):
        if not expect(part, "Each item of $multipart", dict).keys() <= {"headers", "body"}:
            raise ActionError("Each item of $multipart has only headers and body.")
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


class HttpClient:
    """Sends live requests. Redirects are not followed, and no cookie is carried from one call to the next."""

    def __init__(self) -> None:
        self._client: httpx2.AsyncClient | None = None

    async def close(self) -> None:
        if self._client is not None:
            await self._client.aclose()

    async def send(self, request: HttpRequest) -> HttpAnswer:
        import httpx2

        _is_ours.set(True)
        if self._client is None:
            self._client = httpx2.AsyncClient(timeout=None, limits=httpx2.Limits(max_connections=None))
        own = {} if key_in(request.headers, "User-Agent") else {"User-Agent": "rule-composer"}  # some services insist
        headers = {name: each.encode(errors="replace") for name, each in (request.headers | own).items()}
        try:
            sent = httpx2.Request(request.method, request.uri, headers=headers, content=request.content)  # type: ignore[arg-type]
            async with aclosing(await self._client.send(sent, stream=True)) as response:
                data = await _read(response)
        except (httpx2.InvalidURL, httpx2.LocalProtocolError, UnicodeError):
            raise ActionError("The address or a header cannot be sent as it is.", "InvalidRequest") from None
        except httpx2.DecodingError:
            raise ActionError("The response is not packed as its headers say.", "InvalidResponse") from None
        except httpx2.TransportError as error:
            return HttpAnswer(silence="unreachable", cause=str(error) or type(error).__name__)
        names = (name.decode("latin-1") for name, _ in response.headers.raw)  # in the service's own letter case
        return HttpAnswer(response.status_code, _body(data, response), {name: response.headers[name] for name in names})


async def _read(response: httpx2.Response) -> bytes:
    data = bytearray()
    async for piece in response.aiter_bytes():
        data += piece
        if len(data) > MAX_RESPONSE:
            raise ActionError(f"The response is larger than {MAX_RESPONSE:,} bytes.", "ResponseTooLarge")
    return bytes(data)


def _body(data: bytes, response: httpx2.Response) -> Any:
    if not data:
        return None
    media_type = response.headers.get("Content-Type", "")
    try:
        text = data.decode(response.encoding or "utf-8")
    except (UnicodeError, LookupError):
        return wrapped(data, media_type or "application/octet-stream")
    if media_type.partition(";")[0].strip().lower().endswith("json"):
        with suppress(RuleError):  # a gateway's error page often claims to be JSON
            return parse_json(text)
    return text
