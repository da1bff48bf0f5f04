"""What a table's words say of how its colour was measured: illuminant, observer and gloss."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from edge.colour.spectra import Viewing, cie_name

Gloss = Literal["included", "excluded"]

_LAMP = r"D50|D55|D65|D75|TL83|TL84|CWF|U30|U35"
_SHORT_LAMP = r"[AC]|FL?\d\d?"  # An illuminant only beside an observer
_ILLUMINANTS = (
    re.compile(rf"(?i)(?<![a-z0-9])({_LAMP})(?![a-z0-9])"),
    re.compile(
        r"(?i)\b(?:ill(?:um\w*)?|light[ _]?source)(?:\W*obs\w*)?[\W_]+(?:CIE\W*)?"
        r"([ABCE]|FL?\d\d?|D\d\d|LED[\w-]*|Hor(?:izon)?|Custom)(?![a-z0-9])"
    ),
    re.compile(rf"(?<![A-Za-z0-9])({_SHORT_LAMP}) ?[/,] ?(?:2|10) ?(?:[°º\ufffd]|[Dd]eg|\))"),
    re.compile(rf"\b({_SHORT_LAMP}) (?:2|10) Deg\b"),
    re.compile(rf"(?<![\d.,])(?:2|10) ?[°º\ufffd] ?/ ?({_SHORT_LAMP})\b"),
)
_OBSERVERS = (
    re.compile(r"(?i)(?<![\d.,])(2|10)[ _]?(?:[°º\ufffd]|deg(?:rees?)?)(?! ?[CF]\b|\w)"),
    re.compile(
        r"(?i)\b(?:obs(?:erver\w*)?(?: angle)?|viewing[ _]?angle|field of view)[\W_]+(?:CIE\W*)?"
        r"(2|10|1931|1964)(?!\d)"
    ),
    re.compile(rf"(?:{_LAMP}|\b[AC]|\bFL?\d\d?) ?[/_] ?(2|10)(?![\d./])"),
)
# The short forms count in capitals alone, since "spin" is also something done to wet cloth.
_GLOSS = r"(?<![A-Za-z])(?:{})(?![A-Za-z])|(?i:\b(?:specular|gloss)(?:[\W_]*component)?[\W_]*{}\w*)"
GLOSS_WORDS: dict[Gloss, re.Pattern[str]] = {
    "included": re.compile(_GLOSS.format("SCI|SPIN|RSIN|di:8", "in(?:c|\\b)")),
    "excluded": re.compile(_GLOSS.format("SCE|SPEX|RSEX|de:8", "ex(?:c|\\b)")),
}


@dataclass(frozen=True)
class Stated:
    """Every illuminant and every observer that some texts name."""

    illuminants: frozenset[str]
    observers: frozenset[int]

    @classmethod
    def in_texts(cls, texts: Iterable[str]) -> "Stated":
        text = "\n;\n".join(texts)
        lamps = (name for pattern in _ILLUMINANTS for name in pattern.findall(text))
        angles = (name for pattern in _OBSERVERS for name in pattern.findall(text))
        return cls(
            frozenset(map(cie_name, lamps)),
            frozenset(2 if name in ("2", "1931") else 10 for name in angles),
        )

    @classmethod
    def in_names(cls, columns: Iterable[str]) -> "Stated":
        """In the name of a Lab column, the A of "L* (A)" can only be an illuminant."""
        return cls.in_texts(re.sub(r"[(\[]", " illuminant (", name) for name in columns)

    def __or__(self, weaker: "Stated") -> "Stated":
        return Stated(self.illuminants or weaker.illuminants, self.observers or weaker.observers)

    def __str__(self) -> str:
        angles = (f"{angle} degrees" for angle in sorted(self.observers))
        return ", ".join([*sorted(self.illuminants), *angles])

    @property
    def is_whole(self) -> bool:
        return bool(self.illuminants and self.observers)

    def allows(self, viewing: Viewing) -> bool:
        lamp, angle = cie_name(viewing.illuminant), viewing.observer
        return self.illuminants <= {lamp} and self.observers <= {angle}


def is_viewing(cell: str) -> bool:
    """Such as D50/2 or F11 10 Deg, with nothing else."""
    angle = r"[ /]+(?:2|10) ?(?:[°º\ufffd]|Deg)"
    return bool(re.fullmatch(rf"(?:{_LAMP})(?:{angle}?)?|(?:{_SHORT_LAMP}){angle}", cell))


def glosses_in(text: str) -> set[Gloss]:
    return {gloss for gloss, words in GLOSS_WORDS.items() if words.search(text)}
