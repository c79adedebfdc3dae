"""Masks secrets in an outgoing copy: for sharing, exports and models. Best effort, with no I/O."""

import json
import re
from collections.abc import Sequence
from typing import Any

from afterword_schemas.messages import NOTE_START
from afterword_schemas.text import well_formed

MASK = "[masked]"

# What providers put before the random part of a key.
_PREFIXES = r"""
    [sr]k[-_] | xox[a-z][-.] | xapp- | gl(?:pat|rt|dt|ptt|oas|cbt)- | hf_ | npm_ | pypi- | whsec_
    | GOCSPX- | ya29\. | gsk_ | xai- | pplx- | r8_ | tvly- | nvapi- | pcsk_ | lsv2_ | do[opr]_v1_
    | shp(?:at|ca|pa|ss)_ | sq0(?:atp|csp)- | sbp_ | sb_secret_ | lin_(?:api|oauth)_ | ntn_ | figd_
    | dckr_[po]at_ | hv[sb]\. | gl(?:c|sa)_ | PMAK- | sntry[su]_ | ATATT3 | AGE-SECRET-KEY- | tskey-
    | nfp_ | pscale_(?:pw|tkn|oauth)_ | dp\.(?:pt|st|sa|ct)\. | pul- | rubygems_ | ops_eyJ
    | xkeysib- | SG\. | LTAI | AKID
"""
_KEY = re.compile(
    rf"""
    (?:(?<![A-Za-z0-9])|(?<=\\[nrt]))
    (?: (?:{_PREFIXES})
        # Short words are a name, such as `npm_config_cache_folder`.
        (?![a-z]{{1,12}}(?:[_.-][a-z]{{1,12}})+(?![\w-]))
        (?=[\w.-]{{16}}) [\w-]+ (?:\.[\w-]{{8,}})* (?:[+/=][\w+/=-]{{8,}})?
      | (?:dapi|key-|SK)[0-9a-f]{{32}}[\w-]* | secret_[A-Za-z0-9]{{40,}}
      | re_[A-Za-z0-9]{{8}}_[A-Za-z0-9]{{20,}} | 1//0[\w-]{{30,}} )
    | (?:gh[pousr]_|github_pat_|AIza)[\w-]{{20,}} | (?:AKIA|ASIA)[0-9A-Z]{{16}}
    | \d{{8,10}}:AA[\w-]{{33}} | eyJ[\w-]{{8,2000}}\.eyJ[\w-]{{8,8000}}\.[\w-]*
    """,
    re.VERBOSE,
)
# Every `_KEY` lies within such a run, and looking for runs first is several times faster.
_LONG_RUN = re.compile(r"[\w.:+/=\\-]{19,}", re.ASCII)

_SECRET_NAME = (
    r"(?:(?:api|access|account|private)[_-]?key|secret(?:[_-]?key)?|pass(?:w(?:or)?d|phrase)|token)"
)
_NAME_HINTS = ("key", "secret", "passw", "passphrase", "token")
# Between a name and its value, also inside JSON text that is itself in a string.
_IS = r"""\\?["']?[ \t]{0,40}+[:=][ \t]{0,40}+"""
# What follows `token: ` or `token = ` in source code: a keyword or type, a call, or a variable.
_CODE = r"""(?<=[ \t])(?:
    (?:await|new|match|none|null|nil|undefined|true|false|str|string|bytes|uint8array|any)
        (?![^\s,;)\[|=?])
    | &(?:\[u8|str\b) | (?:vec|option)<
    | [a-z_][a-z_.:!?]{3,}\((?:[a-z_'"{\[&)]|\s|$)
    | [a-z_]+(?:[!?]?\.[a-z_]+)+(?<=key|ken|ret|ord)(?![^\s,;)!])
    | [a-z_]+(?<=key|ken|ret|ord)[,;)](?!\S)
)"""

# Each pattern is tried only on a text that has one of its hints, in any case. What the pattern's
# first group matches is kept in front of the mask.
_PATTERNS = [
    (hints, re.compile(pattern))
    for hints, pattern in (
        (
            ("-----begin",),
            r"(?s)()-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----"
            r".*?(?:-----END [A-Z ]+-----|\Z)",
        ),
        (
            ("bearer", "authorization"),
            r"(?i)(bearer +|authorization\\?[\"']?[:=] *\\?[\"']?(?:basic|token) +)[\w.~+/=-]{8,}",
        ),
        # A command's option. Its value must have a digit, or "the --token flag" would match.
        (
            _NAME_HINTS,
            rf"(?i)(--[a-z-]{{0,40}}{_SECRET_NAME} +[\"']?)(?=[\w.+/=]*\d)[\w.+/=-]{{6,}}",
        ),
        (("://",), r"(://[^\s/:@]{0,200}:)[^\s/@]{1,200}(?=@)"),
        (
            ("hooks.slack.com", "/api/webhooks/"),
            r"(hooks\.slack\.com/[a-z]+/|discord(?:app)?\.com/api/webhooks/)[\w/-]{20,}",
        ),
        (
            _NAME_HINTS,
            rf"""(?ix)({_SECRET_NAME}{_IS}(?:(")|(\\")|(')|))
            (?(2) (?:[^"\\\n]|\\.)++ | (?(3) (?:(?!\\").)++ | (?(4) [^'\n]+
                | (?!["'=]|\\["'n]|{_CODE}) (?:(?!\\n)\S)++ )))""",
        ),
    )
]
_SECRET_KEY = re.compile(rf"(?i)(?:{_SECRET_NAME}|authorization|cookie)\Z")


class Masker:
    """`patterns` are the user's own. `count` is how many secrets have been masked."""

    def __init__(self, patterns: Sequence[str]) -> None:
        self._own = [re.compile(pattern) for pattern in patterns]
        self.count = 0

    def text(self, text: str) -> str:
        """Mask a text. The result is valid Unicode, which protobuf demands."""
        text = well_formed(text)
        for pattern in self._own:
            text = pattern.sub(self._mask_match, text)
        lower = text.lower()
        for hints, pattern in _PATTERNS:
            if any(map(lower.__contains__, hints)):
                text = pattern.sub(self._mask_after_group, text)
        return _LONG_RUN.sub(lambda run: _KEY.sub(self._mask_match, run[0]), text)

    def value(self, value: Any) -> Any:
        """Return a masked copy of JSON data."""
        if isinstance(value, str):
            return self._string(value)
        if isinstance(value, list):
            return [self.value(member) for member in value]
        if isinstance(value, dict):
            return {self.text(key): self._member(key, member) for key, member in value.items()}
        return value

    def _member(self, key: str, value: Any) -> Any:
        is_secret = type(value) in (str, int) and _SECRET_KEY.search(key)
        return self._mask(str(value)) if is_secret else self.value(value)

    def _string(self, text: str) -> str:
        """Mask a string. One that holds JSON, such as a call's arguments, stays valid JSON."""
        count = self.count
        masked = self.text(text)
        # A note repeats a message under one more layer of escapes, which could hide a secret.
        needs_parsing = text.startswith(NOTE_START) or (
            masked != text
            and _parsed(masked) is None
            # The user's pattern may span several JSON values, and would not match one of them.
            and not any(pattern.search(text) for pattern in self._own)
        )
        if needs_parsing and (parsed := _parsed(text)) is not None:
            self.count = count
            return json.dumps(self.value(parsed), ensure_ascii=False)
        return masked

    def _mask_match(self, found: re.Match[str]) -> str:
        return self._mask(found[0])

    def _mask_after_group(self, found: re.Match[str]) -> str:
        return found[1] + self._mask(found[0][len(found[1]) :])

    def _mask(self, secret: str) -> str:
        self.count += secret not in ("", MASK)
        return secret and MASK


def _parsed(text: str) -> Any:
    """Return the JSON object that `text` is, or None."""
    try:
        return json.loads(text) if text.startswith("{") else None
    except (ValueError, RecursionError):
        return None
