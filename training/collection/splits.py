"""A collection's training, validation and test sets."""

import re
from collections.abc import Iterable
from typing import Literal

Split = Literal["train", "valid", "test"]

_NAME = re.compile(
    r"(?:\w+[-_])?(train|val(?:id(?:ation)?)?|test)(?:ing)?(?:[-_ ]?(?:set|data|images|\d+))?"
)
_SPLITS: dict[str, Split] = {"tra": "train", "val": "valid", "tes": "test"}


def split_named(name: str) -> Split | None:
    match = _NAME.fullmatch(name.casefold())
    return _SPLITS[match[1][:3]] if match else None


def split_of(folders: Iterable[str]) -> Split | None:
    """Of what lies in these nested folders. The one that is furthest from training counts."""
    named = set(map(split_named, folders))
    return next((split for split in reversed(_SPLITS.values()) if split in named), None)


def held_out_split(splits: set[Split | None]) -> Split | None:
    """What `train` leaves for `evaluate`: the test set, or else the validation set."""
    if "test" in splits:
        return "test"
    return "valid" if splits >= {"train", "valid"} else None
