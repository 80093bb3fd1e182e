"""Applies a mask to every string of a reply, of a value, or of a text that must stay JSON."""

import json
import re
from collections.abc import Callable
from typing import Any

from google.protobuf.message import Message

from ...errors import BrokerError
from .spellings import MASK

Mask = Callable[[str], str]

_JSON_VALUE = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*')
# Every other string field is masked. The caller hands these back, or a person alone sees them.
_VERBATIM_FIELDS = {"next_page_token", "ended_sessions", "kept_sessions", "moved_sessions"}
_VERBATIM_FIELDS |= {"prompt_id", "handoff_prompt_id"}
_VERBATIM = {
    f"browserd.v1.{name}"
    for name in (
        "CreateTokenResponse",
        "GetCdpUrlResponse",
        "Picker",
        "Profile",
        "Session.name",
        "Session.profile",
        "StageFileResponse",
        "WantedFile",
        "WatchResponse.copied",
        # These come in pieces, and are masked as a whole before they are split.
        "MaskResponse.text",
        "RunResponse.json",
    )
}


def mask_json(text: str, mask: Mask) -> str:
    """Masks the strings and numbers of a JSON text. A number that is a secret becomes a string."""

    def masked(found: re.Match[str]) -> str:
        if not found[0].startswith('"'):
            return found[0] if mask(found[0]) == found[0] else f'"{MASK}"'
        value = json.loads(found[0]) if "\\" in found[0] else found[0][1:-1]
        if (masked_text := mask(value)) == value:
            return found[0]
        return (
            json.dumps(masked_text, ensure_ascii=False).encode(errors="backslashreplace").decode()
        )

    return text if mask(text) == text else _JSON_VALUE.sub(masked, text)


def mask_values(value: Any, mask: Mask) -> Any:
    """Returns a copy of the value with every string masked, except the keys of dicts."""
    if isinstance(value, dict):
        return {key: mask_values(item, mask) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [mask_values(item, mask) for item in value]
    return mask(value) if isinstance(value, str) else value


def mask_message(message: Message, mask: Mask) -> None:
    """Masks the string fields of a protobuf message in place, except the verbatim ones."""
    if message.DESCRIPTOR.full_name in _VERBATIM:
        return
    for field, value in message.ListFields():
        if field.type not in (field.TYPE_STRING, field.TYPE_MESSAGE):
            continue
        if field.name in _VERBATIM_FIELDS or field.full_name in _VERBATIM:
            continue
        if isinstance(value, Message):
            mask_message(value, mask)
        elif isinstance(value, str):
            masked_text = mask_json(value, mask) if field.name.endswith("json") else mask(value)
            if masked_text != value:
                setattr(message, field.name, masked_text)
        else:
            is_map = field.message_type and field.message_type.GetOptions().map_entry
            for key, item in list(value.items() if is_map else enumerate(value)):
                if isinstance(item, Message):
                    mask_message(item, mask)
                elif isinstance(item, str):
                    value[key] = mask(item)


def mask_error(error: BrokerError, mask: Mask) -> None:
    """Masks an error's message, its facts and its partial reply, in place."""
    error.message, error.facts = mask(error.message), mask_values(error.facts, mask)
    if error.partial:
        mask_message(error.partial, mask)
