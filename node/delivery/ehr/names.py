"""Whether a name typed at a scanner is one of a patient's names in the EHR."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from anyascii import anyascii
from pydicom.valuerep import PersonName

from node.results.fhir.terminology import Json

# A keyboard without these letters leaves the mark off, or spells it out.
_SPELLED_OUT = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"})

Words = Sequence[str]


def names_agree(name: PersonName, known: Iterable[Json]) -> bool | None:
    """None where nothing conflicts and nothing confirms."""
    ours = [words for group in name.components for words in _spellings(group.split("^")[:3])]
    theirs = [
        words
        for each in known
        for words in _spellings([each.get("family", ""), *each.get("given", [])])
        or _spellings([each.get("text", "")])
    ]
    verdicts = {_compare(a, b) for a in ours for b in theirs}
    return True if True in verdicts else False if verdicts == {False} else None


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
