import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.colour.difference import ciede2000
from edge.colour.spectra import DAYLIGHT, PRINT, WAVELENGTHS_NM, chart_reflectances
from edge.core.errors import InputError
from edge.files.table_cells import MAX_ROWS, parse_number
from edge.files.table_colour import read_colours
from edge.files.table_values import read_coordinates, read_spectra
from edge.files.tables import read_table

CLEAN = "sample,alum,L,a,b\nx1,2,55.25,20.125,-3.5\nx2,0.5,45,22,13.5\n"
LAB = [[55.25, 20.125, -3.5], [45, 22, 13.5]]
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def table_of(tmp_path):
    def read(content, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, **options)

    return read


def written_lab(table):
    return read_coordinates(table, DAYLIGHT, allow_blank=False).values


def spectra_csv(values, name="R{}", wavelengths=WAVELENGTHS_NM):
    lines = [[name.format(nm) for nm in wavelengths], *values]
    return "\n".join(",".join(map(str, line)) for line in lines)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        EUROPEAN,
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace("\n", "\r").encode("utf-8-sig"),
        "Färbung bei 2 °C/min\n\n".encode("cp1252") + CLEAN.encode(),
        "Lab dips, week 3\nExported,today\n,,,,\nDetails,Dye,Colour,Colour,Colour\n" + CLEAN,
        CLEAN.replace("\nx2", "\n \n,,,,\nx2").replace("\n", ",\n"),
        CLEAN.replace(",", " , ").replace("-", "\u2212"),
        CLEAN.replace("sample,alum,L,a,b", "SAMPLE_NAME,Alum (%),LAB_L,LAB_A,LAB_B"),
        CLEAN.replace("L,a,b", "L* (D65/10°),a* (D65/10°),b* (D65/10°)"),
        CLEAN.replace("x1,2,", "x1,2%,").replace("0.5", "0.5 %"),
        "sep=;\n" + EUROPEAN,
    ],
)
def test_files_as_people_save_them_read_alike(table_of, content):
    table = table_of(content)
    assert table.text("sample") == ["x1", "x2"]
    assert table.numbers("alum").tolist() == [2, 0.5]
    assert read_colours(table, DAYLIGHT).lab.tolist() == LAB


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("45", "n/a"), "line 3, column 'L': 'n/a' is not a number"),
        (CLEAN.replace("45", "nan"), "not a number"),
        (CLEAN.replace("45", ""), "line 3, column 'L': the cell is empty"),
        (CLEAN.replace("45", "450"), "outside CIELAB"),
        (CLEAN.replace("0.5", '"1,250"'), "'1,250' could hold"),
        (EUROPEAN.replace("0,5", "1.250"), "'1.250' could hold"),
        (CLEAN.replace("0.5", "0,5"), "line 3 has more cells"),
        (CLEAN.replace("0.5", "5%"), "lacks the %"),
        (CLEAN.replace("x1", '"x1'), "line 2: a quote"),
        (CLEAN + "Total,2.5,100,42,10\n", "line 4 is a summary"),
        (CLEAN.replace("sample", "alum"), "more than one column 'alum'"),
        (CLEAN.replace("alum", "tin"), "no column 'alum', only 'sample', 'tin'"),
        ("Illuminant: D50\n" + CLEAN, "under D50/10° .illuminant stated, observer assumed"),
        ("Observer,2\n" + CLEAN, "under D65/2°"),
        (CLEAN.replace("L,", "L* (A/10),"), "under A/10°"),
        ("alum,L,a,b,illuminant\n1,50,0,0,D65\n2,50,0,0,F11\n", "D65, FL11"),
        ("a,alum,L,b,a\n1,2,3,4,5\n", "more than one column that could be"),
        (CLEAN.splitlines()[0], "no rows"),
        ("", "is empty"),
        ("2,55.25,20.1,-3.5\n0.5,45,22,13.5\n", "no header: line 1"),
        ("x1;55,25;20,1;-3,5\nx2;45;22;13,5\n", "add a header"),
        (bytes(range(256)) + bytes(500), "not a table"),
        (b"PK\x03\x04 cut short", "not a whole xlsx"),
        ("alum\n" + "1\n" * (MAX_ROWS + 1), "past the limit"),
    ],
    ids=lambda value: value[:24],
)
def test_faults_are_named(table_of, content, message):
    with pytest.raises(InputError, match=message):
        table = table_of(content)
        table.numbers("alum"), read_colours(table, DAYLIGHT).lab


@pytest.mark.parametrize(
    "header", ["a,b,L,a,b", "A,B,L,a,b", "a,b,L*,a*,b*", "A,B,LAB_L,LAB_A,LAB_B"]
)
def test_dyes_called_a_and_b_are_not_colour(table_of, header):
    table = table_of(f"{header}\n1,2,50,3,4\n")
    assert [table.numbers("a")[0] if header[0] == "a" else table.numbers("A")[0]] == [1]
    assert written_lab(table).tolist() == [[50, 3, 4]]


def test_rows_may_hold_a_reading_or_a_grade(table_of):
    table = table_of("sample,L,a,b,grade\nx,50,1,2,\ny,,,,3\n")
    np.testing.assert_equal(
        read_colours(table, DAYLIGHT, allow_blank=True).lab, [[50, 1, 2], [np.nan] * 3]
    )
    np.testing.assert_equal(table.numbers("grade", allow_blank=True), [np.nan, 3])
    with pytest.raises(InputError, match="column 'b'"):
        read_colours(table_of("L,a,b\n50,1,\n"), allow_blank=True)


def test_text_in_a_legacy_encoding_is_refused_where_it_is_used(table_of):
    with pytest.raises(InputError, match="CSV UTF-8"):
        table_of("path,label\nx.png,Vişne\n".encode("cp1254")).text("label")


@pytest.mark.parametrize("name", ["{}", "R{}", "{} nm", "SPECTRAL_NM_{}", "{}.0", "{:.1E}"])
@pytest.mark.parametrize("scale", [1, 100])
def test_spectra_as_fractions_or_percent(table_of, name, scale):
    chart = chart_reflectances()
    np.testing.assert_allclose(read_spectra(table_of(spectra_csv(chart * scale, name))), chart)


def test_spectra_down_the_page_and_at_other_steps(table_of):
    chart = chart_reflectances()
    down = "nm,skin,sky\n" + "\n".join(
        f"{nm},{skin},{sky}" for nm, skin, sky in zip(WAVELENGTHS_NM, *chart[1:3], strict=True)
    )
    np.testing.assert_allclose(read_spectra(table_of(down)), chart[1:3])
    coarse = table_of(spectra_csv(chart[:, ::2], wavelengths=WAVELENGTHS_NM[::2]))
    fine = table_of(spectra_csv(chart))
    assert ciede2000(read_colours(coarse, PRINT).lab, read_colours(fine, PRINT).lab).mean() < 0.2
    with pytest.raises(InputError, match="must cover"):
        read_spectra(table_of(spectra_csv(chart[:, :20], wavelengths=WAVELENGTHS_NM[:20])))
    with pytest.raises(InputError, match="line 2 has reflectance as a fraction"):
        read_spectra(table_of(spectra_csv([chart[0], 100 * chart[1]])))


def test_workbook_with_notes_titles_and_percent_cells(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Dips")
    for row in (["Week 3"], [], [None, "alum", "L", "a", "b"], [None, 0.02, *LAB[0]]):
        sheet.append(row)
    sheet["B4"].number_format = "0%"
    book.save(tmp_path / "dips.xlsx")
    table = read_table(tmp_path / "dips.xlsx")
    assert (table.numbers("alum").tolist(), written_lab(table).tolist()) == ([2], LAB[:1])
    book.copy_worksheet(sheet)
    book.save(tmp_path / "dips.xlsx")
    with pytest.raises(InputError, match="could be on sheet"):
        read_table(tmp_path / "dips.xlsx")


def test_merged_cells_matter_only_where_a_blank_has_a_meaning(tmp_path):
    book = openpyxl.Workbook()
    for row in (["product", "tolerance"], ["navy", 1], ["red", None]):
        book.active.append(row)
    book.active.merge_cells("B2:B3")
    book.save(tmp_path / "terms.xlsx")
    table = read_table(tmp_path / "terms.xlsx")
    assert table.text("product") == ["navy", "red"]
    with pytest.raises(InputError, match="merged across rows"):
        table.check_all_read()


@given(st.floats(-1e6, 1e6).map(lambda value: round(value, 6)))
def test_numbers_read_back_with_either_decimal_mark(value):
    assert (
        parse_number(repr(value), ".") == parse_number(repr(value).replace(".", ","), ",") == value
    )


def test_cgats(data):
    table = read_table(data / "instrument-files/xrite_colorport_i1pro_1patch.txt")
    assert (read_colours(table).viewing, written_lab(table).tolist()) == (PRINT, [[43, 56, 16]])
    assert read_spectra(table)[0, [0, -1]].tolist() == [0.070489, 0.820296]


def test_ti3_lab_is_refused_under_another_viewing(data, table_of):
    path = data / "recipes/FOGRA39L.ti3"
    table = read_table(path)
    assert (len(table), read_colours(table).viewing) == (1617, PRINT)
    with pytest.raises(InputError, match=r"D50/2° \(stated\), and this needs D65"):
        read_colours(table, DAYLIGHT)
    from_xyz = read_colours(table_of(path.read_text().replace("LAB_L", "OTHER")), PRINT).lab
    assert ciede2000(from_xyz, written_lab(table)).mean() < 0.05
    with pytest.raises(InputError, match="cut short"):
        table_of(path.read_text().replace("END_DATA\n", ""))


def test_qtx_with_several_ranges(data):
    table = read_table(data / "instrument-files/datacolor_sample.QTX")
    assert table.text("sample")[2:4] == ["Red_submit_2", "White-2001-dcman-00024"]
    assert read_spectra(table)[[0, 3, 6], 0] == pytest.approx([0.02555, 0.0027, 0.47115002])


def test_cxf_spectra_give_the_lab_that_the_file_states(data):
    table = read_table(data / "instrument-files/xrite_colorport_sample.cxf")
    assert (len(table), read_colours(table).viewing) == (144, PRINT)
    assert read_spectra(table)[0, 0] == pytest.approx(0.0196141)
    assert ciede2000(written_lab(table), read_colours(table, PRINT).lab).mean() < 0.1


@pytest.mark.parametrize("line_end", ["\r", "\r\n"])
def test_qtx_line_ends(data, table_of, line_end):
    path = data / "instrument-files/datacolor_sample.QTX"
    changed = table_of(path.read_text().replace("\n", line_end))
    np.testing.assert_equal(read_spectra(changed), read_spectra(read_table(path)))


def test_text_that_looks_alike_is_alike(table_of):
    assert table_of("lot,grade\nRe\u0301d\xa01,2\n").text("lot") == ["R\xe9d 1"]
