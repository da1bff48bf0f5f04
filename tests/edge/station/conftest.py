import pytest

from tests.edge.station.plant import Plant, teach_shade


@pytest.fixture(scope="session")
def taught(tmp_path_factory):
    return teach_shade(tmp_path_factory.mktemp("taught"))


@pytest.fixture
def plant_with(tmp_path, taught):
    def make(loads, **tables):
        return Plant(tmp_path / "station", taught, loads, **tables)

    return make
