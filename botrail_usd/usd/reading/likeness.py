"""Whether one name is a slip for another."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher

# As `likeness` measures them: one wrong, missing or swapped letter in a word of seven, and two such letters.
ONE_SLIP = 0.85
TWO_SLIPS = 0.75


def letters(name: str) -> str:
    """A name without its case and its separators."""
    return re.sub(r"[^a-z0-9]", "", name.lower())


def likeness(name: str, other: str) -> float:
    """From 0 to 1, which is for names with the same `letters`."""
    return SequenceMatcher(None, letters(name), letters(other)).ratio()


def is_near(prefix: str, right: str, least: float) -> bool:
    """A prefix that merely holds the right one, as `omniphysics` does, is another namespace."""
    return abs(len(letters(prefix)) - len(letters(right))) <= 1 and likeness(prefix, right) >= least


def is_typo(word: str, right: str) -> bool:
    """For short words, of which many differ by their first letter alone: `weight` is not `height` misspelt."""
    word = letters(word)
    right = letters(right)
    if word == right:
        return True
    if word[:1] != right[:1] or len(right) < 4:
        return False
    return sorted(word) == sorted(right) or likeness(word, right) >= 0.8


def closest(name: str, candidates: Iterable[str]) -> str | None:
    return max(sorted(candidates), key=lambda candidate: likeness(name, candidate), default=None)
