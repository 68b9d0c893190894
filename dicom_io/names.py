"""Whether two names, as people type them, are one."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher

from anyascii import anyascii

# A keyboard without these letters leaves the mark off, or spells it out.
_SPELLED_OUT = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"})
_SLIP_RATIO = 0.85

Words = Sequence[str]


def names_agree(one: str, other: str) -> bool | None:
    """None where nothing conflicts and nothing confirms. Either may give several names, with = between."""
    ours, theirs = _all_spellings(one), _all_spellings(other)
    verdicts = {_compare(a, b) for a in ours for b in theirs}
    return True if True in verdicts else False if verdicts == {False} else None


def differ_by_a_slip(one: str, other: str) -> bool:
    """As Smith and Smyth do. So do some twins' names, so this confirms nobody."""
    pairs = ((a, b) for a in _all_spellings(one) for b in _all_spellings(other))
    return any(SequenceMatcher(None, " ".join(a), " ".join(b)).ratio() >= _SLIP_RATIO for a, b in pairs)


def _all_spellings(name: str) -> list[Words]:
    """A title or a suffix does not count."""
    return [words for group in name.split("=") for words in _spellings(group.split("^")[:3])]


def _spellings(parts: Iterable[str]) -> list[Words]:
    name = unicodedata.normalize("NFC", " ".join(parts)).casefold()
    plain = (anyascii(each).lower().replace("'", "") for each in (name, name.translate(_SPELLED_OUT)))
    return [words for each in plain if (words := re.findall(r"[a-z0-9]+", each))]


def _compare(a: Words, b: Words) -> bool | None:
    """One side may leave out middle names or give initials. Relatives share one word, so it takes two."""
    fewer, more = sorted((a, b), key=len)
    if len(more) > 1 and "".join(a) == "".join(b):  # as Chinese and Japanese are written, without spaces
        return True
    unmatched, whole_words = list(more), 0
    for word in sorted(fewer, key=len, reverse=True):
        initials = (each for each in unmatched if each == word[0] or word == each[0])
        match = word if word in unmatched else next(initials, None)
        if match is None:
            return False
        unmatched.remove(match)
        whole_words += match == word and len(word) > 1
    return True if whole_words > 1 else None
