"""Detects English words about buying.

The patterns may match too much, since a false match costs only one extra check by a model, or one
question to the user.
"""

import re

_PLACE_ORDER_PHRASE = (
    r"\b(place|submit|confirm|complete|finish|send|make)\b[^.\n]{0,30}"
    r"\b(order|purchase|payment|booking|reservation|checkout)\b"
)
# After these words, a word such as "order" is a noun.
_BEFORE_A_NOUN = (
    "a|an|the|this|that|my|our|your|his|her|their|its|each|every|which|what|whose|in|of|for|by|per"
    "|last|latest|first|next|find|open|show|view|cancel|sort|alphabetical|reverse"
)
# A lookahead that rules out noun uses, such as "order history", "book's" and "order #".
_NOT_USED_AS_NOUN = (
    r"(?!['’]s|\s+(history|status|number|id|total|date|details|list|page|title)\b|\s*#)"
)
# Matches a word for buying. Group 1 is the word before it, if there is one.
_VERB = re.compile(
    r"(?:\b(\w{1,20})[ ]+)?"
    r"\b(?:buy|purchase|pay|(?:re-?|pre-?)?order|book|reserve|subscribe|donate)\b"
    + _NOT_USED_AS_NOUN,
    re.I,
)
_PHRASE = re.compile(
    rf"{_PLACE_ORDER_PHRASE}|\bcheckout\b|\bcheck out\b(?! +(the|this|what|how|if|http))", re.I
)
# Matches "Pay now" or "Place order", but not a name with a reference, such as "Order A-1042".
_BUY_CONTROL_NAME = re.compile(
    rf"(\b(buy|pay|purchase|donate|subscribe)|^\W*((re-?|pre-?)?order|book|reserve))\b"
    rf"{_NOT_USED_AS_NOUN}(?!\s+[\w-]{{0,9}}\d{{3}})|{_PLACE_ORDER_PHRASE}",
    re.I,
)


def is_purchase(task: str) -> bool:
    """Returns whether the task's words ask to buy, order, book or pay for something."""
    preceding_words = (found[1] or "" for found in _VERB.finditer(task))
    is_verb = any(not re.fullmatch(_BEFORE_A_NOUN, word, re.I) for word in preceding_words)
    return is_verb or bool(_PHRASE.search(task))


def is_buy_control(control_name: str) -> bool:
    """Returns whether a control's name, such as "Place order", says that it buys something."""
    return bool(_BUY_CONTROL_NAME.search(control_name))
