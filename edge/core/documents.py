"""Versioned documents, and the names that they hold."""

import unicodedata
from typing import Annotated, TypeVar

from pydantic import AfterValidator, BaseModel, ValidationError

from edge.core.errors import InputError, NewerFormatError
from edge.core.settings import Settings, describe

MAX_NAME_LENGTH = 200


def plain_name(text: str) -> str:
    """Any one line of text. Composed, so that a name typed on a Mac matches one typed on Linux."""
    if len(text) > MAX_NAME_LENGTH or any(unicodedata.category(c) in ("Cc", "Cs") for c in text):
        raise InputError(
            f"{text[:40]!r} cannot be a name; give one line of up to {MAX_NAME_LENGTH} characters"
        )
    return unicodedata.normalize("NFC", text.strip())


Name = Annotated[str, AfterValidator(plain_name)]


class Document(Settings):
    """Stored JSON. The default of `format_version` is the newest that this release reads."""

    format_version: int = 1


class _Version(BaseModel):
    format_version: int


D = TypeVar("D", bound=Document)


def check_version(found: int, newest: int, name: object) -> None:
    if found > newest:
        raise NewerFormatError(
            f"{name} has a newer format ({found}) than this Shadeline reads ({newest}); "
            "upgrade Shadeline"
        )


def stored_version(data: bytes) -> int | None:
    """None if it states none; `parse` then says what is wrong."""
    try:
        return _Version.model_validate_json(data).format_version
    except ValidationError:
        return None


def parse(data: bytes, shape: type[D], name: object, remedy: str = "export it again") -> D:
    try:
        found = _Version.model_validate_json(data).format_version
        check_version(found, shape.model_fields["format_version"].default, name)
        return shape.model_validate_json(data)
    except ValidationError as error:
        raise InputError(f"{name} is damaged ({describe(error)}); {remedy}") from error
