from edge.files.tables import read_table
from training.reproduce import recipe


def test_quick_report(tmp_path, monkeypatch):
    monkeypatch.setattr(recipe, "QUICK_NEURONS", (3,))
    figures = recipe.reproduce(None, tmp_path, quick=True, seed=0, progress=print)
    page = (tmp_path / "report.html").read_text()
    assert "SIMULATED" in page and page.count("<img") == 3
    assert figures["default_de00"] < figures["back_propagation_de00"] / 2
    assert "Random search" in read_table(tmp_path / "honest.csv").text("model")
    table = read_table(tmp_path / "mse-from-bp.csv")
    trained = table.select([row for row, rows in enumerate(table.text("rows")) if rows == "train"])
    assert (trained.numbers("PSO-local") < trained.numbers(recipe.WEIGHTINGS["bp"])).all()
