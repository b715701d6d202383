"""Finds a run's credentials and hides them by value, wherever they turn up, a service's echo included."""

from __future__ import annotations

import html
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any
from urllib.parse import quote, quote_plus, unquote, unquote_plus

from engine.facts.json_codec import json_text
from engine.flows.values import ActionError, dig, leaves, member, members_of, text_of, unwrapped

HIDDEN = "***"

_SHORTEST = 4  # a shorter secret is hidden only where it is the whole value
_LONGEST_PASSWORD = 128
_FEW = 200
_PASSWORDS = "password|passwd|pwd|passphrase|passcode"
_ANYWHERE = f"{_PASSWORDS}|secret|token|apikey|accesskey|privatekey|authorization|cookie|pfx|jwt"
_IN_DATA = re.compile(
    f"(?:{_ANYWHERE}|secretkey|accountkey|subscriptionkey|connectionstring|clientassertion)"
    "(?:confirm|confirmation|again|repeat|hash|string|text|value)?$"
)
# Business data has these names too, so its values are told apart by their looks.
_IF_RANDOM = re.compile("(?:^pass|userpass|sessionid|credentials?|verifier|assertion|(?:primary|secondary|master)key)$")
_UNLESS_A_WORD = ("authorization", "cookie")
_IN_REQUESTS = re.compile(
    f"{_ANYWHERE}|credential|signature|connectionstring|(?:key|auth|session|sessionid)$|^(?:sig|pass)$"
)
# These have everyday values, such as "true" or an order's number, which must not vanish from a run's results.
_HARMLESS = re.compile("^accesscontrol|ratelimit|maxtokens$|(?:partition|row|sort|idempotency|cache)key$")
_USER = re.compile(r"(?<=://)[^/?#\s\"]+(?=@)")
# What follows a password's unescaped & has no = of its own.
_FIELD_VALUE = r"""[^&\s"<]++(?:&[^&=\s"<]++(?!=))*"""
_QUERY = re.compile(rf"(?:^|[?&])([\w.%-]++)=({_FIELD_VALUE})")
_NAME = r"(?<![\w.%-])([\w.%-]++)\]?"
_STATES = r"(?:expired|invalid|missing|required|revoked)(?![^\s.,])"
# Each is a name with what leads to its value, and then the value.
_NAMED_VALUES = [
    (re.compile(name), re.compile(value))
    for name, value in (
        (rf"{_NAME}=(?!['\\])", _FIELD_VALUE),  # a form, a query or a connection string
        (rf"(?i)(?:^|&)({_PASSWORDS})=", r'[^&;\r\n"<]++'),  # a form's, with its spaces left unescaped
        (rf'{_NAME}"?\s*+[:=]\s*+"', r'(?:[^"\\]|\\.)++'),  # JSON, or an XML attribute
        (rf'{_NAME}\\":\s*+\\"', r'[^"]+(?=\\")'),  # JSON within JSON
        (rf"{_NAME}'?\s*+[:=]\s*+'", r"[^']++"),
        (rf"{_NAME}(?: ?: ?| = )(?:Bearer |Basic )?+", rf"""(?!["']|{_STATES})\S*[^\s.,]"""),  # a header or a sentence
        (r"<([\w.:-]++)(?:\s[^<>]*+)?(?<!/)>(?:<!\[CDATA\[)?", r"\s*+[^<]+?(?=\]\]>|</)"),
        (r'(?i)\b(?:name|key)="([^"]++)"\s++value="', r'[^"]++'),  # XML that names a setting in an attribute
        (r'(?i)\b(?:name|key)="([^"]++)"\s*+>', r"[^<]++(?=</)"),
        (r'name="([^"]++)"\r?\n(?:.+\n)??\r?\n', r"[^\r\n]++"),  # a part of a multipart body
    )
]
_PASSWORD = re.compile(r'://[^\s/:@"]*+:(?!\d++[/?#])([^\s"]{1,256})@')
_BEARER = re.compile(r"\bBearer ([\w.~+/=-]{8,})")
_JWT = re.compile(r"(?<![\w-])(eyJ[\w-]++\.[\w-]++\.[\w.-]*[\w-])")
_MAY_HOLD_ONE = re.compile(
    "pass|pwd|secret|token|key|auth|cookie|pfx|connection|assertion|sig=|code=|bearer|://|jwt|eyj|session|credential"
    "|verifier"
)
_PART_NAME = re.compile(r"""\bname=["']?([^"';]+)""")
_LONG_KEY = re.compile(r"(?=\D*\d)[\w.~%+/=-]{20,}").fullmatch
_RANDOM = re.compile(r"(?=\D*\d)(?=[^a-zA-Z]*[a-zA-Z])\S{8,}").fullmatch
_WORD = re.compile(r"[A-Z]?[a-z]{1,11}|[A-Z]{1,12}").fullmatch
_SEPARATORS = re.compile(r"""[&#;<>"'\\]""")
_PUBLIC = ("type", "username", "tenant", "audience", "clientid", "authority", "identity")  # of `authentication`


@lru_cache(maxsize=4096)
def _letters(name: str) -> str:
    return "".join(filter(str.isalpha, unquote(name).lower()))


def is_credential(name: str, value: Any = "") -> bool:
    """Whether a header, query, parameter or setting holds a secret. Azure Functions call their long keys `code`."""
    if name == "code":
        return len(str(value)) >= 16
    return bool(_IN_REQUESTS.search(_letters(name))) and not _HARMLESS.search(_letters(name))


@lru_cache(maxsize=4096)
def _may_name_secret(name: str) -> bool:
    return bool(_IN_DATA.search(_letters(name)) or _IF_RANDOM.search(_letters(name)))


def _is_secret_member(name: str, value: Any) -> bool:
    """Whether data of this name is a credential. A number named `token` is a count."""
    if not _IN_DATA.search(letters := _letters(name)):
        return isinstance(value, str) and bool(_IF_RANDOM.search(letters) and _RANDOM(value))
    if isinstance(value, dict):
        value = member(value, "value")
    if isinstance(value, str) and letters.endswith(_UNLESS_A_WORD) and _WORD(value):
        return False
    texts = value if value and isinstance(value, list) else [value]
    return all(isinstance(each, str) for each in texts) or (type(value) is int and "token" not in letters)


def _secret_members(members: dict[str, Any]) -> list[str]:
    """The members that hold a secret, by their own name or, in a form's field or a part, by the name beside them."""
    found = [name for name, each in members.items() if _may_name_secret(name) and _is_secret_member(name, each)]
    for key in members.keys() & {"value", "Value", "body"}:
        if key == "body":
            part = _PART_NAME.search(str(member(members_of(members, "headers"), "Content-Disposition")))
            name = part[1] if part else None
        else:
            name = member(members, "key") or member(members, "name")
        if isinstance(name, str) and _is_secret_member(name, members[key]):
            found.append(key)
    return found


def _secrets_in(text: str) -> Iterator[tuple[int, int]]:
    """Where text holds the value of a credential, be it a form, JSON, XML, an address or a sentence."""
    if _MAY_HOLD_ONE.search(text.lower()):  # several times as fast as a search that ignores case
        for names, values in _NAMED_VALUES:
            at = 0
            while name := names.search(text, at):
                at, letters = name.end(), _letters(name[1])
                is_key = letters in ("sig", "code", "key")
                is_named = is_key or _may_name_secret(name[1])
                found = values.match(text, at) if is_named else None
                if not found or found[0].lower() in ("true", "false", "null"):
                    continue
                if _LONG_KEY(found[0]) if is_key else _is_secret_member(name[1], found[0]):
                    yield found.span()
                    at = found.end()
        yield from (found.span(1) for pattern in (_PASSWORD, _BEARER, _JWT) for found in pattern.finditer(text))


def _spellings(text: str) -> set[str]:
    """How a service may repeat a secret: encoded, decoded, or cut at a sign that it took for a separator."""
    data, escaped = text.encode(errors="replace"), json_text(text)[1:-1]
    found = {text, quote(data, safe=""), quote(data), quote_plus(data), unquote(text), unquote_plus(text), escaped}
    found |= {html.escape(text), html.escape(text, quote=False), escaped.replace("/", "\\/"), json.dumps(text)[1:-1]}
    if len(text) <= _LONGEST_PASSWORD:
        found.update(_SEPARATORS.split(text))
    return {each for each in found if len(each.strip()) >= _SHORTEST}


class Secrets:
    """The credentials that one run has met."""

    def __init__(self) -> None:
        self._whole: set[str] = set()
        self._parts: set[str] = set()
        self._lengths: dict[str, frozenset[int]] = {}  # of the parts, by how they start

    def add(self, value: Any) -> None:
        for text in (text_of(each) for each in leaves(value) if not isinstance(each, bool)):
            if text and text not in self._whole:
                self._whole.add(text)
                for part in _spellings(text) if len(text) >= _SHORTEST else ():
                    self._parts.add(part)
                    self._lengths[part[:_SHORTEST]] = self._lengths.get(part[:_SHORTEST], frozenset()) | {len(part)}

    def learn(self, message: Any) -> None:
        """Adds the credentials of a request or an answer."""
        for part in ("headers", "queries"):
            for name, value in members_of(message, part).items():
                if is_credential(name, value):
                    self._add_with_token(value)
                elif isinstance(value, str) and "?" in value:
                    self._learn_address(value)
        for name, value in members_of(message, "authentication").items():
            if name.lower() not in _PUBLIC:
                self._add_with_token(value)
        if isinstance(uri := dig(message, "uri"), str):
            self._learn_address(uri)
        self.learn_data(dig(message, "body"))

    def learn_data(self, value: Any) -> None:
        """Adds members and fields with names such as `password` and `access_token`, also within text."""
        if isinstance(value, str):
            for start, end in _secrets_in(value):
                self.add([text := value[start:end], unquote_plus(text), html.unescape(text), _unescaped(text)])
        elif isinstance(value, dict):
            secret = (value[name] for name in _secret_members(value))
            self.add([member(each, "value") if isinstance(each, dict) else each for each in secret])
            for each in (*value.values(), _content_text(value)):
                self.learn_data(each)
        elif isinstance(value, list):
            for each in value:
                self.learn_data(each)

    def _add_with_token(self, value: Any) -> None:
        self.add(value)
        if isinstance(value, str) and (found := re.match(r"[\w-]+(?: +|=(?=[^\s;]{8}))([^\s;]+)", value)):
            self.add(found[1])  # of "Bearer abc" or "id=abcdefgh; Path=/", but not of "lang=en"

    def _learn_address(self, uri: str) -> None:
        self.learn_data(uri)
        for user in _USER.findall(uri):
            password = user.partition(":")[2] or user
            self.add([user, password, unquote(password)])
        for name, value in _QUERY.findall(uri):
            if is_credential(name, value):
                self.add([value, unquote_plus(value)])

    def are_in(self, text: str) -> bool:
        return text in self._whole or bool(self._parts_in(text))

    def hidden(self, value: Any) -> Any:
        """A copy of the value with `HIDDEN` for each secret."""
        if isinstance(value, dict):
            secret = _secret_members(value)
            if (content := _content_text(value)) and self._replaced(content) != content:
                secret.append("$content")
            return {
                self._replaced(name): HIDDEN if name in secret else self.hidden(each) for name, each in value.items()
            }
        if isinstance(value, list):
            return [self.hidden(each) for each in value]
        if isinstance(value, str):
            return HIDDEN if value in self._whole else self._replaced(value)
        is_secret = self._parts and len(digits := text_of(value)) >= _SHORTEST and digits in self._whole
        return HIDDEN if is_secret else value

    def _parts_in(self, text: str) -> set[str]:
        """The secrets in the text. It goes through the secrets or through the text, whichever is less work."""
        if len(self._parts) <= _FEW:
            return {each for each in tuple(self._parts) if each in text}  # a copy, as the run may be adding one
        starts = range(len(text) - _SHORTEST + 1)
        found = (text[at : at + size] for at in starts for size in self._lengths.get(text[at : at + _SHORTEST], ()))
        return {each for each in found if each in self._parts}

    def _replaced(self, text: str) -> str:
        if not (self._parts or _MAY_HOLD_ONE.search(text.lower())):
            return text
        spans = [*_secrets_in(text)]
        for part in self._parts_in(text):
            at = -len(part)
            while (at := text.find(part, at + len(part))) >= 0:
                spans.append((at, at + len(part)))
        pieces, done = list[str](), 0
        for start, end in sorted(spans):
            if start >= done:
                pieces += text[done:start], HIDDEN
            done = max(done, end)
        return "".join(pieces) + text[done:]


def _content_text(value: dict[str, Any]) -> str:
    """The text of XML or binary content, whose Base64 hides nothing from a reader."""
    if "$content" not in value:
        return ""
    with suppress(ActionError):
        return (unwrapped(value) or b"").decode(errors="replace")
    return ""


def _unescaped(text: str) -> str:
    with suppress(ValueError):
        return str(json.loads(f'"{text}"'))
    return text
