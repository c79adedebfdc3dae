"""Rules about people's text that the daemon and its clients share."""

import json
import re
from typing import Any

# What JavaScript's `trim` removes. Python's `strip` differs on U+FEFF, U+0085 and U+001C-1F.
_JS_SPACE = (
    "\t\n\v\f\r \u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000\ufeff"
)
_SURROGATE = re.compile("[\ud800-\udfff]")

THUMBS = {"positive": "👍", "negative": "👎", None: ""}
CATEGORY_LABELS = {
    "task-result": {"en": "Task result", "zh": "任务结果"},
    "instruction-following": {"en": "Following instructions", "zh": "指令理解与遵循"},
    "product-interaction": {"en": "Features and interaction", "zh": "产品功能与交互"},
    "service-stability": {"en": "Stability and speed", "zh": "稳定性和速度"},
    "resource-cost": {"en": "Resources and cost", "zh": "资源使用与费用"},
    "security-privacy-permission": {"en": "Security, privacy, permissions", "zh": "安全隐私与权限"},
    "other": {"en": "Other", "zh": "其他"},
}


def trim(text: str) -> str:
    """Strip whitespace as JavaScript's `trim` does."""
    return text.strip(_JS_SPACE)


def is_well_formed(text: str) -> bool:
    """Return whether `text` has no lone surrogate, and so can be written as UTF-8."""
    return text.isascii() or not _SURROGATE.search(text)


def well_formed(text: str) -> str:
    """Return `text` with each lone surrogate replaced by U+FFFD."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def well_formed_json(value: Any) -> Any:
    """Return a copy of plain JSON data in which every string and key is `well_formed`."""
    return json.loads(well_formed(json.dumps(value, ensure_ascii=False)))
