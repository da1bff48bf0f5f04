"""The base of every validated setting and manifest."""

from pydantic import BaseModel, ConfigDict, ValidationError


class Settings(BaseModel):
    """Frozen, and strict about names so that a misspelt key is never ignored."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def describe(error: ValidationError) -> str:
    """The first fault of a validation, on one line."""
    fault = error.errors()[0]
    where = ".".join(str(part) for part in fault["loc"])
    return f"{where}: {fault['msg']}" if where else fault["msg"]
