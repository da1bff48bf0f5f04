"""The versioned JSON documents of bundles and stations, and the names that they hold."""

import unicodedata
from typing import Annotated, TypeVar

from pydantic import AfterValidator, BaseModel, ValidationError

from edge.core.errors import InputError
from edge.core.settings import Settings, describe

FORMAT_VERSION = 1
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
    format_version: int = FORMAT_VERSION


class _Version(BaseModel):
    format_version: int


D = TypeVar("D", bound=Document)


def parse(data: bytes, shape: type[D], name: str, remedy: str = "export it again") -> D:
    try:
        version = _Version.model_validate_json(data).format_version
        if version > FORMAT_VERSION:
            raise InputError(
                f"{name} has a newer format ({version}) than this Shadeline reads "
                f"({FORMAT_VERSION}); upgrade Shadeline"
            )
        return shape.model_validate_json(data)
    except ValidationError as error:
        raise InputError(f"{name} is damaged ({describe(error)}); {remedy}") from error
