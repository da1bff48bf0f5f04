"""The base of every validated setting and manifest."""

from typing import Literal, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from edge.core.errors import InputError

RunnerName = Literal["auto", "tensorrt", "cuda", "cpu"]


class Settings(BaseModel):
    """Validated values, frozen, and strict about names so that a misspelt key is never ignored."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def describe(error: ValidationError) -> str:
    """The first fault of a validation, on one line."""
    fault = error.errors()[0]
    where = ".".join(str(part) for part in fault["loc"])
    words = fault["msg"].removeprefix("Value error, ")
    return f"{where}: {words}" if where else words


S = TypeVar("S", bound=Settings)


def checked(shape: type[S], /, **values: object) -> S:
    """Settings from a user's options."""
    try:
        return shape.model_validate(values)
    except ValidationError as error:
        raise InputError(f"{describe(error)}; correct that option") from error
