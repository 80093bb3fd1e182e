"""Whether English words are about buying. A false alarm costs one check, or one question."""

import re

_PLACES = (
    r"\b(place|submit|confirm|complete|finish|send|make)\b[^.\n]{0,30}"
    r"\b(order|purchase|payment|booking|reservation|checkout)\b"
)
# After these, a word such as "order" is a noun.
_BEFORE_A_NOUN = (
    "a|an|the|this|that|my|our|your|his|her|their|its|each|every|which|what|whose|in|of|for|by|per"
    "|last|latest|first|next|find|open|show|view|cancel|sort|alphabetical|reverse"
)
_AFTER_A_NOUN = r"(?!['’]s|\s+(history|status|number|id|total|date|details|list|page|title)\b|\s*#)"
_VERB = re.compile(
    r"(?:\b(\w{1,20})[ ]+)?"
    r"\b(?:buy|purchase|pay|(?:re-?|pre-?)?order|book|reserve|subscribe|donate)\b" + _AFTER_A_NOUN,
    re.I,
)
_PHRASE = re.compile(
    rf"{_PLACES}|\bcheckout\b|\bcheck out\b(?! +(the|this|what|how|if|http))", re.I
)
_ON_A_CONTROL = re.compile(
    rf"(\b(buy|pay|purchase|donate|subscribe)|^\W*((re-?|pre-?)?order|book|reserve))\b"
    rf"{_AFTER_A_NOUN}(?!\s+[\w-]{{0,9}}\d{{3}})|{_PLACES}",
    re.I,
)


def is_purchase(task: str) -> bool:
    befores = (found[1] or "" for found in _VERB.finditer(task))
    is_verb = any(not re.fullmatch(_BEFORE_A_NOUN, word, re.I) for word in befores)
    return is_verb or bool(_PHRASE.search(task))


def buys(control_name: str) -> bool:
    return bool(_ON_A_CONTROL.search(control_name))
