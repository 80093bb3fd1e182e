"""Key names, and the events that a US keyboard makes for them."""

import string
import sys
from dataclasses import dataclass

from ..errors import BadKey
from ..page.reporting.grammar import quoted

MODIFIERS = {"Alt": 1, "Control": 2, "Meta": 4, "Shift": 8}
IS_MAC = sys.platform == "darwin"


@dataclass(frozen=True)
class Key:
    key: str
    code: str = ""
    key_code: int = 0
    text: str = ""
    shifted: bool = False


@dataclass(frozen=True)
class Chord:
    """A key, with the modifiers that are held while it is pressed."""

    modifiers: tuple[str, ...]
    key: Key

    def __str__(self) -> str:
        return "+".join([*self.modifiers, "Space" if self.key.key == " " else self.key.key])


def _named_keys() -> dict[str, Key]:
    """Returns the keys that have names, by each name and alias in lower case."""
    codes = {"Backspace": 8, "Tab": 9, "Pause": 19, "CapsLock": 20, "Escape": 27}
    moves = "PageUp PageDown End Home ArrowLeft ArrowUp ArrowRight ArrowDown"
    codes |= {name: code for code, name in enumerate(moves.split(), 33)}
    codes |= {"Insert": 45, "Delete": 46, "ContextMenu": 93}
    codes |= {f"F{number}": 111 + number for number in range(1, 13)}
    keys = {name: Key(name, name, code) for name, code in codes.items()}
    for name, code in {"Shift": 16, "Control": 17, "Alt": 18, "Meta": 91}.items():
        keys[name] = Key(name, f"{name}Left", code)
    keys |= {"Enter": Key("Enter", "Enter", 13, "\r"), "Space": Key(" ", "Space", 32, " ")}
    aliases = {"Return": "Enter", "Esc": "Escape", "Del": "Delete", "Ctrl": "Control"}
    aliases |= {"Cmd": "Meta", "Command": "Meta", "Option": "Alt"}
    aliases |= {side: f"Arrow{side}" for side in ("Left", "Up", "Right", "Down")}
    keys |= {alias: keys[name] for alias, name in aliases.items()}
    return {name.lower(): key for name, key in keys.items()}


def _printable_keys() -> list[tuple[str, str, str, int]]:
    """Returns each printable key's character, shifted character, code and key code."""
    letters = [(c.lower(), c, f"Key{c}", ord(c)) for c in string.ascii_uppercase]
    digits = [
        (d, up, f"Digit{d}", ord(d)) for d, up in zip("0123456789", ")!@#$%^&*(", strict=True)
    ]
    names = "Semicolon Equal Comma Minus Period Slash Backquote "
    names += "BracketLeft Backslash BracketRight Quote"
    key_codes = [*range(186, 193), *range(219, 223)]
    marks = zip(";=,-./`[\\]'", ':+<_>?~{|}"', names.split(), key_codes, strict=True)
    return [*letters, *digits, *marks]


NAMED = _named_keys()
_WITH_SHIFT = {plain: shifted for plain, shifted, _, _ in _printable_keys()}
_CHARACTERS = {" ": NAMED["space"], "\n": NAMED["enter"], "\t": NAMED["tab"]} | {
    character: Key(character, code, key_code, character, character == shifted)
    for plain, shifted, code, key_code in _printable_keys()
    for character in (plain, shifted)
}


def for_character(character: str) -> Key:
    """Returns the US keyboard's key for a character, or else a key that only types it."""
    return _CHARACTERS.get(character) or Key(character, text=character)


def _named_key(name: str, on_mac: bool) -> Key | None:
    """Returns the key with this name, or None. ControlOrMeta is Meta on a Mac, else Control."""
    if name.lower() == "controlormeta":
        return NAMED["meta" if on_mac else "control"]
    return NAMED.get(name.lower())


def modifier(name: str, on_mac: bool = IS_MAC) -> str:
    """Returns a modifier's standard name, such as Control for ctrl, or raises BadKey."""
    key = _named_key(name, on_mac)
    if not key or key.key not in MODIFIERS:
        raise BadKey(key=quoted(name, 40))
    return key.key


def parse(chord: str, on_mac: bool = IS_MAC) -> Chord:
    """Parses a chord such as `Control+a`, or raises BadKey."""
    held, _, name = chord[:-1].rpartition("+")
    name += chord[-1:]
    modifiers = tuple(modifier(part, on_mac) for part in held.split("+")) if held else ()
    if len(name) != 1:
        if not (key := _named_key(name, on_mac)):
            raise BadKey(key=quoted(chord, 40))
        return Chord(modifiers, key)
    if "Shift" in modifiers:
        name = _WITH_SHIFT.get(name, name)
    elif modifiers:
        # People write Control+A for the key marked A, not for Control+Shift+A.
        name = name.lower() if name.isascii() else name
    return Chord(modifiers, for_character(name))
