import io

import pytest

from tests.edge.station.conftest import plant_with, taught

__all__ = ["plant_with", "taught"]


@pytest.fixture
def typing_in(monkeypatch):
    """What a person types at the next prompts; by default nothing, as in a script."""

    def type_in(text):
        monkeypatch.setattr("sys.stdin", io.StringIO(text))

    type_in("")
    return type_in
