import numpy as np

from edge.files.tables import read_table
from training.reproduce.report import Report


def test_one_escaped_page_and_a_csv_for_each_table(tmp_path):
    report = Report("<b>x</b>")
    report.section("Errors", "Lower is better.")
    report.table("errors", "By class", ["label", "error"], [["=1+1", np.float64(0.1234567)]])
    with report.figure("A line") as figure:
        figure.subplots().plot([1, 2])
    page = report.write(tmp_path / "out").read_text()
    assert "&lt;b&gt;x" in page and "<b>" not in page
    assert "<td>0.1235</td>" in page and 'src="data:image/png;base64,iVBOR' in page
    assert read_table(tmp_path / "out/errors.csv").numbers("error").tolist() == [0.1234567]
