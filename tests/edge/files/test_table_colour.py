"""Illuminant, observer, scale and gloss, on small files shaped as instruments write them."""

import numpy as np
import pytest

from edge.colour.spaces import lab_to_xyz, xyz_to_hunter_lab
from edge.colour.spectra import (
    DAYLIGHT,
    PRINT,
    WAVELENGTHS_NM,
    Viewing,
    chart_reflectances,
    reflectance_to_lab,
    white_of,
)
from edge.core.errors import InputError
from edge.files.table_colour import read_colours
from edge.files.tables import read_table

SPECTRA = chart_reflectances()[[0, 7, 13]]
GLOSSY = SPECTRA + 0.04
BANDS = [f"R{nm}" for nm in WAVELENGTHS_NM]
SHOP, LAMP = Viewing(illuminant="FL11"), Viewing(illuminant="A")


def lab(viewing=DAYLIGHT, spectra=SPECTRA):
    return reflectance_to_lab(spectra, viewing)


def hunter(viewing=DAYLIGHT):
    return xyz_to_hunter_lab(lab_to_xyz(lab(viewing), white_of(viewing)), white_of(viewing))


def csv(header, *blocks, separator=","):
    rows = [header, *np.column_stack(blocks).tolist()]
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def cgats(keywords, values, fields=("LAB_L", "LAB_A", "LAB_B")):
    header, body = csv(fields, values, separator=" ").split("\n", 1)
    return f"{keywords}\nBEGIN_DATA_FORMAT\n{header}\nEND_DATA_FORMAT\nBEGIN_DATA\n{body}END_DATA\n"


def qtx(*readings):
    return "".join(
        f"[BATCH_DATA {n}]\nSTD_NAME=navy\nBAT_NAME=lot {n}\nBAT_REFLPOINTS=31,\n"
        f"BAT_REFLINTERVAL=10,\nBAT_REFLLOW=400,\nBAT_VIEWING=%R LAV {gloss} UV Inc,\n"
        f"BAT_R={','.join(map(str, 100 * spectrum))},\n"
        for n, (gloss, spectrum) in enumerate(readings)
    )


def cxf(*values):
    specifications = "".join(
        f'<ColorSpecification Id="{gloss}"><TristimulusSpec><Illuminant>F11</Illuminant>'
        "<Observer>10_Degree</Observer></TristimulusSpec><MeasurementSpec><GeometryChoice>"
        f"<SphereGeometry>Specular_{gloss}</SphereGeometry></GeometryChoice>"
        '<WavelengthRange StartWL="400" Increment="10"/></MeasurementSpec></ColorSpecification>'
        for gloss in ("Included", "Excluded")
    )
    objects = "".join(
        f'<Object Name="navy {n}"><ColorValues>{each}</ColorValues></Object>'
        for n, each in enumerate(values)
    )
    return (
        '<CxF xmlns="http://colorexchangeformat.com/CxF3-core"><Resources>'
        f"<ObjectCollection>{objects}</ObjectCollection><ColorSpecificationCollection>"
        f"{specifications}</ColorSpecificationCollection></Resources></CxF>"
    )


def cxf_spectrum(gloss, spectrum):
    text = " ".join(map(str, spectrum))
    return f'<ReflectanceSpectrum ColorSpecification="{gloss}">{text}</ReflectanceSpectrum>'


@pytest.fixture
def colours_of(tmp_path):
    def read(text, *arguments, **options):
        (tmp_path / "readings").write_text(text, "utf-8")
        return read_colours(read_table(tmp_path / "readings"), *arguments, **options)

    return read


@pytest.mark.parametrize(
    ("keywords", "viewing", "why"),
    [
        ("IT8.7/2", PRINT, "implied by its format"),
        ("CTI3", PRINT, "implied"),
        ('ISO28178\nORIGINATOR "D65 Studio"', PRINT, "implied"),
        ('LGOROWLENGTH 12\n"MeasurementCondition=M0\tFilter=no"', PRINT, "implied"),
        ('CGATS.17\nILLUMINANT "D65"\nVIEWING_ANGLE 10', DAYLIGHT, "(stated)"),
        ('ILLUMINATION_NAME "A"\nOBSERVER_ANGLE "10"', LAMP, "(stated)"),
        ('ILLUMINANT "D65"\nVIEWING_ANGLE 45', Viewing(observer=2), "observer implied"),
        ('MEASUREMENT_SOURCE "Illumination=D65 ObserverAngle=10° Filter=No"', DAYLIGHT, "stated"),
        ('MEASUREMENT_SOURCE "D65"\nWEIGHTING_FUNCTION "ILLUMINANT, D50"', PRINT, "stated"),
        ('WEIGHTING_FUNCTION "ILLUMINANT,F11"\nWEIGHTING_FUNCTION "OBSERVER,10"', SHOP, "stated"),
        ('CGATS.17\nDESCRIPTOR "Lab dips, D65/10"', DAYLIGHT, "stated"),
        ("CGATS.17\n# Illuminant D65, observer 10", DAYLIGHT, "stated"),
        ('CTI3\nILLUMINANT_WHITE_POINT_XYZ "0.950470 1.0 1.08883"', Viewing(observer=2), "stated"),
    ],
)
def test_what_cgats_states_or_implies(colours_of, keywords, viewing, why):
    found = colours_of(cgats(keywords, lab(viewing)))
    assert found.viewing == viewing and why in found.note and str(viewing) in found.note
    np.testing.assert_allclose(found.lab, lab(viewing))


@pytest.mark.parametrize(
    ("title", "name", "viewing"),
    [
        ("", "{}*(A)", LAMP),
        ("", "{}* (F11)", SHOP),
        ("", "{}*(2°/C)", Viewing(illuminant="C", observer=2)),
        ("Ill/Obs: A/10\n", "{}*", LAMP),
        ("Light source: TL84\n", "{}", SHOP),
        ("light D50 and viewing angle 2\n", "{}", PRINT),
        ("Illuminants D65 A F11\n", "{}* (TL84/10)", SHOP),
        ("", "{}", DAYLIGHT),
    ],
)
def test_what_titles_and_names_state(colours_of, title, name, viewing):
    found = colours_of(title + csv([name.format(axis) for axis in "Lab"], lab(viewing)))
    assert found.viewing == viewing
    assert ("assumed" in found.note) >= (name == "{}" and not title)


def test_other_columns_state_nothing(colours_of):
    words = [
        ["A", "2 dips", "matt", "spin"],
        ["B", "", "satin", "rinse"],
        ["C", "", "matt", "spin"],
    ]
    found = colours_of(csv(["Observer", "Observations", "Gloss", "Step", *"Lab"], words, lab()))
    assert found.note.endswith("took its CIELAB as under D65/10° (assumed)")


def test_one_lamp_has_many_names(colours_of):
    text = "Illuminant F11\n" + csv("Lab", lab(SHOP))
    np.testing.assert_allclose(colours_of(text, Viewing(illuminant="TL84")).lab, lab(SHOP))


@pytest.mark.parametrize("viewing", [DAYLIGHT, LAMP])
def test_of_several_sets_of_lab_the_one_that_is_needed(colours_of, viewing):
    header = [f"{axis}*({lamp})" for lamp in ("A", "D65") for axis in "Lab"]
    np.testing.assert_allclose(colours_of(csv(header, lab(LAMP), lab()), viewing).lab, lab(viewing))


@pytest.mark.parametrize("title", ["", "Illuminant D50\n", "D65/10°\n", "D65 and D50\n"])
@pytest.mark.parametrize("viewing", [PRINT, DAYLIGHT, SHOP, Viewing(observer=2)])
@pytest.mark.parametrize("scale", [lab, hunter])
def test_lab_and_spectra_together_decide(colours_of, title, viewing, scale):
    found = colours_of(title + csv([*"Lab", *BANDS], scale(viewing).round(2), SPECTRA))
    assert found.viewing == viewing
    np.testing.assert_allclose(found.lab, lab(viewing))


def test_rounded_lab_does_not_overrule_what_is_stated(colours_of):
    for spectrum in chart_reflectances():
        text = csv([*"Lab", *BANDS], [lab(PRINT, spectrum).round()], [spectrum])
        assert colours_of("D50/2°\n" + text).viewing == PRINT


def test_lab_that_no_viewing_explains(colours_of):
    text = csv([*"Lab", *BANDS], lab() + 5, SPECTRA)
    with pytest.raises(InputError, match="not what its spectra give"):
        colours_of(text)
    assert "though its Lab is" in colours_of("D65/10°\n" + text).note
    np.testing.assert_allclose(colours_of(text, PRINT).lab, lab(PRINT))


@pytest.mark.parametrize("name", ["{}(Hunter)(D65)", "Hunter {}", "Hunter_Lab_{}", "{} Hunter"])
def test_hunter_lab_is_converted_and_gives_way_to_cielab(colours_of, name):
    header = [name.format(axis) for axis in "Lab"]
    alone = colours_of(csv(header, hunter()), DAYLIGHT)
    np.testing.assert_allclose(alone.lab, lab())
    assert "Hunter Lab, converted" in alone.note
    for others in ("Lab", ["L*", "a*", "b*"]):
        beside = colours_of(csv([*header, *others], hunter(), lab()))
        np.testing.assert_allclose(beside.lab, lab())
        assert "Hunter" not in beside.note


BOTH = np.vstack([GLOSSY, SPECTRA])


@pytest.mark.parametrize(
    "text",
    [
        csv(["Specular Component", *BANDS], np.repeat(["SCI", "SCE"], 3), BOTH),
        csv(["Specular", *BANDS], np.repeat(["Included", "Excluded"], 3), BOTH),
        csv(["Mode", *BANDS], np.repeat(["rsin", "sce"], 3), BOTH),
        csv(["Name", *BANDS], np.repeat(["navy_SPIN", "navy (SPEX)"], 3), BOTH),
        "SCI+SCE\n" + csv(["Geometry", *BANDS], np.repeat(["di:8°", "de:8°"], 3), BOTH),
        csv([f"{band} ({kind})" for kind in ("SCI", "SCE") for band in BANDS], GLOSSY, SPECTRA),
        csv([f"{k} {a}*" for k in ("SCI", "SCE") for a in "Lab"], lab(spectra=GLOSSY), lab()),
        qtx(*zip(np.repeat(["SCI", "SCE"], 3), BOTH, strict=True)),
        cxf(*(cxf_spectrum("Included", s + 0.04) + cxf_spectrum("Excluded", s) for s in SPECTRA)),
    ],
    ids=lambda text: text[:16],
)
def test_gloss_included_and_excluded_are_never_blended(colours_of, text):
    with pytest.raises(InputError, match=r"included \(SCI\) and excluded"):
        colours_of(text)
    for gloss, spectra in (("included", GLOSSY), ("excluded", SPECTRA)):
        found = colours_of(text, DAYLIGHT, gloss)
        np.testing.assert_allclose(found.lab, lab(spectra=spectra), atol=1e-5)
        assert found.note.endswith(f"gloss {gloss}")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (cgats("IT8.7/2", lab(PRINT)), "implied by its format., and this needs D65/10°"),
        (cgats('ILLUMINANT_WHITE_POINT_XYZ "0.7 1 0.7"', lab()), "CUSTOM is unknown"),
        ("Colour scale: Hunter Lab\n" + csv("Lab", hunter()), "speaks of Hunter"),
        (csv(["XYZ_X", "XYZ_Y", "XYZ_Z"], lab_to_xyz(lab(), white_of())), "from 0 to 100"),
        ("K/S values\n" + csv(WAVELENGTHS_NM, 10 * SPECTRA), "export reflectance"),
        (csv(2 * BANDS, GLOSSY, SPECTRA), "two spectra"),
        ("SCI/SCE\n" + csv(BANDS, BOTH), "which rows are which"),
        (csv(["Specular", *BANDS], np.repeat(["I", "E"], 3), BOTH), "write SCI or SCE"),
        (csv(["Mode", *BANDS], ["SCI", "SCE", "?"], SPECTRA), "line 4, column 'Mode'"),
        (csv(["Name", *BANDS], ["a SCI", "a SCE", "b"], SPECTRA), "line 4 does not say"),
        (qtx(("SCI", GLOSSY[0])), "with gloss included, and this needs gloss excluded"),
        (qtx(("SCE", SPECTRA[0])).replace("POINTS=31", "POINTS=35"), "31 values where"),
    ],
    ids=lambda text: text[:16],
)
def test_what_is_unclear_is_asked(colours_of, text, message):
    with pytest.raises(InputError, match=message):
        colours_of(text, DAYLIGHT, "excluded")


@pytest.mark.parametrize("line_end", ["\n", "\r", "\r\n"])
def test_each_qtx_reading_has_its_own_range(colours_of, line_end):
    wider = qtx(("SCI", np.pad(SPECTRA[1], (4, 0)))).replace("=31", "=35").replace("=400", "=360")
    found = colours_of((qtx(("SCI", SPECTRA[0])) + wider).replace("\n", line_end))
    np.testing.assert_allclose(found.spectra, SPECTRA[:2], atol=1e-8)
    assert found.gloss == "included"


def test_cgats_with_xyz_decimal_commas_or_a_part_missing(colours_of):
    xyz = 100 * lab_to_xyz(lab(PRINT), white_of(PRINT))
    text = cgats("CTI3\nNUMBER_OF_SETS 3", xyz, ["XYZ_X", "XYZ_Y", "XYZ_Z"])
    for each in (text, text.replace(".", ",")):
        np.testing.assert_allclose(colours_of(each).lab, lab(PRINT))
    with pytest.raises(InputError, match="cut short"):
        colours_of(text.removesuffix("END_DATA\n"))
    with pytest.raises(InputError, match="NUMBER_OF_SETS says 4"):
        colours_of(text.replace("SETS 3", "SETS 4"))


def test_a_cxf_object_without_a_spectrum_gives_its_lab(colours_of):
    axes = "".join(f"<{n}>{value}</{n}>" for n, value in zip("LAB", lab(SHOP)[1], strict=True))
    only_lab = f'<ColorCIELab ColorSpecification="Excluded">{axes}</ColorCIELab>'
    text = cxf(cxf_spectrum("Excluded", SPECTRA[0]), only_lab)
    found = colours_of(text)
    np.testing.assert_allclose(found.lab, lab(SHOP)[:2], atol=1e-5)
    assert found.table.samples == ["navy 0", "navy 1"] and found.spectrum(1) is None
    with pytest.raises(InputError, match=r"FL11/10° \(stated\), and this needs D65"):
        colours_of(text, DAYLIGHT)


@pytest.mark.parametrize("pigment", ["R706", "706", "R710", "R400 white", "550"])
def test_a_name_like_a_wavelength_is_no_part_of_the_spectrum(colours_of, pigment):
    before = csv([pigment, *BANDS], [0, 2, 5], SPECTRA)
    np.testing.assert_allclose(colours_of(before).spectra, SPECTRA)
    if pigment != "R710":  # There it would be the next wavelength.
        after = csv([*BANDS, pigment], SPECTRA, [0, 2, 5])
        np.testing.assert_allclose(colours_of(after).spectra, SPECTRA)


def test_shuffled_wavelengths_are_a_spectrum_and_numbered_dyes_are_not(colours_of):
    order = np.random.default_rng(0).permutation(31)
    shuffled = csv(np.array(BANDS)[order], SPECTRA[:, order])
    np.testing.assert_allclose(colours_of(shuffled).spectra, SPECTRA)
    dyes = [305, 312, 420, 433, 470, 501, 555, 610, 702, 750, 810]
    assert colours_of(csv([*dyes, *"Lab"], np.ones((3, 11)), lab())).spectra is None


@pytest.mark.parametrize(
    ("text", "viewing"),
    [
        ("Illuminant,Observer,Mode,Area\nA,10,SCI,MAV\nID,L*,a*,b*\nx,46,16,-48", LAMP),
        ("Datacolor TOOLS\nF11 10 Deg\nID,L*,a*,b*\nx,46,16,-48", SHOP),
        ("ID,Condition,L*,a*,b*\nx,D50/2,46,16,-48", PRINT),
        ("Probe;Lichtart;L*;a*;b*\nx;A;46;16;-48", LAMP),
        ("ID,Lot,L*,a*,b*\nD50,A/2,46,16,-48", DAYLIGHT),
    ],
)
def test_a_viewing_is_found_wherever_it_is_stated(colours_of, text, viewing):
    assert colours_of(text).viewing == viewing


def down_the_page(heading, value):
    return f"nm,{heading}\n" + "".join(f"{nm},{value}\n" for nm in WAVELENGTHS_NM)


def test_a_black_in_percent_is_not_brighter_than_white(colours_of):
    assert colours_of(down_the_page("black", 1.6)).lab[0, 0] == pytest.approx(13.23, abs=0.01)
    assert colours_of("100% cotton\n" + csv(BANDS, SPECTRA)).lab == pytest.approx(lab())


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (down_the_page("%R", 0.9), "percent"),
        ("Reflectance (%)\n" + csv(BANDS, SPECTRA), "percent"),
        (down_the_page("K/S", 0.5), "K/S"),
        (down_the_page("Abs", 0.5), "Abs"),
        (csv(["Data Type", *BANDS], ["K/S"] * 3, SPECTRA), "K/S"),
        ("ID,Scale,L,a,b\nx,Hunter Lab,46,16,-48", "Hunter"),
        (csv(["Gloss", *BANDS], ["with", "without", "with"], SPECTRA), "included"),
    ],
    ids=range(7),
)
def test_a_cell_that_names_another_scale_is_heeded(colours_of, text, cause):
    with pytest.raises(InputError, match=cause):
        colours_of(text)
