from edge.files.csv_writer import cell, write_csv
from edge.files.tables import read_table

NAMES = ["=1+1", "+x", "-x", "@x", "<b>x</b>", "Vişne", 'a,"b"']


def test_text_stays_text_and_numbers_stay_numbers(tmp_path):
    path = tmp_path / "out.csv"
    write_csv(path, ["label", "value", "blank"], ([name, -1.5, None] for name in NAMES))
    lines = path.read_bytes().decode().splitlines()
    assert lines[:2] == ["\ufefflabel,value,blank", "'=1+1,-1.5,"]
    assert not any(line[0] in "=+-@" for line in lines)
    assert read_table(path).text("label") == NAMES


def test_one_cell_at_a_time():
    assert [cell(v) for v in ("=1,2", "", None, -2, "a\nb")] == ['"\'=1,2"', "", "", "-2", '"a\nb"']
