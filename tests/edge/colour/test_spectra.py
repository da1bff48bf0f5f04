"""The tables that ship, beside colour-science's."""

import numpy as np
import pytest

from edge.colour import spectra


@pytest.mark.parametrize("observer", [2, 10])
@pytest.mark.parametrize("illuminant", spectra.ILLUMINANTS)
def test_the_weights(illuminant, observer):
    viewing = spectra.Viewing(illuminant=illuminant, observer=observer)
    by_cie_name = viewing.model_copy(update={"illuminant": spectra.ILLUMINANTS[illuminant]})
    assert np.allclose(spectra.weights(viewing), spectra.computed_weights(by_cie_name), atol=1e-9)


def test_the_chart():
    patches = spectra.colour_science().SDS_COLOURCHECKERS["BabelColor Average"].values()
    assert np.allclose(spectra.chart_reflectances(), [*map(spectra.resample, patches)], atol=1e-9)
