import pytest

from tests.edge.products.making import BLUE, GREEN, RED, make_bundle, make_station


@pytest.fixture(scope="session")
def bundles(tmp_path_factory):
    """Path and id by name, made in this order. All but `twill` are versions of one product."""
    folder = tmp_path_factory.mktemp("bundles")
    made = {name: make_bundle(folder, name, rgb) for name, rgb in (("old", BLUE), ("new", RED))}
    return {**made, "twill": make_bundle(folder, "twill", GREEN, product="twill")}


@pytest.fixture
def station(tmp_path):
    return make_station(tmp_path / "station")
