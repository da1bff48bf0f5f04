"""A report as one self-contained HTML page, with each table also as a CSV file."""

import base64
import io
import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.figure import Figure

from edge.files.csv_writer import write_csv

PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{{ title }}</title>
<style>
body { font: 16px/1.5 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem; }
h2 { margin-top: 2.5rem; }
figure { margin: 1.5rem 0; overflow-x: auto; }
figcaption { color: #444; margin-bottom: .4rem; }
img { max-width: 100%; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .2rem .7rem; border-bottom: 1px solid #ddd; text-align: right; }
th { border-bottom-color: #444; }
.text { text-align: left; }
</style>
<h1>{{ title }}</h1>
{% for block in blocks %}
{% if block.heading %}<h2>{{ block.heading }}</h2>
{% elif block.text %}<p>{{ block.text }}</p>
{% elif block.png %}<figure><figcaption>{{ block.caption }}</figcaption>
<img alt="{{ block.caption }}" src="data:image/png;base64,{{ block.png }}"></figure>
{% elif block.header %}<figure><figcaption>{{ block.caption }} ({{ block.file }})</figcaption>
<table>
<tr>{% for name in block.header %}<th
{%- if block.rows and block.rows[0][loop.index0] is string %} class="text"{% endif %}>
{{- name }}</th>{% endfor %}</tr>
{% for row in block.rows %}<tr>{% for cell in row %}<td
{%- if cell is string %} class="text"{% endif %}>{{ shown(cell) }}</td>{% endfor %}</tr>
{% endfor %}</table></figure>
{% endif %}
{% endfor %}
</html>
"""


class Report:
    """A page of blocks, in the order that they are added. All text is escaped."""

    def __init__(self, title: str) -> None:
        self.title = title
        self._blocks: list[dict[str, Any]] = []

    def section(self, heading: str, *paragraphs: str) -> None:
        self._blocks.append({"heading": heading})
        self.text(*paragraphs)

    def text(self, *paragraphs: str) -> None:
        self._blocks += [{"text": paragraph} for paragraph in paragraphs]

    def table(
        self, name: str, caption: str, header: Sequence[str], rows: Iterable[Sequence[object]]
    ) -> None:
        """Also written, unrounded, as `name`.csv. None is an empty cell."""
        cells = [list(row) for row in rows]
        self._blocks.append(
            {"file": f"{name}.csv", "caption": caption, "header": header, "rows": cells}
        )

    @contextmanager
    def figure(self, caption: str, size_in: tuple[float, float] = (8, 4)) -> Iterator[Figure]:
        """Draw on the figure inside the `with` block; no display or pyplot is needed."""
        figure = Figure(figsize=size_in, dpi=110, layout="constrained")
        yield figure
        png = io.BytesIO()
        figure.savefig(png, format="png")
        self._blocks.append({"caption": caption, "png": base64.b64encode(png.getvalue()).decode()})

    def write(self, folder: Path) -> Path:
        """Returns the page, report.html."""
        folder.mkdir(parents=True, exist_ok=True)
        for block in self._blocks:
            if "file" in block:
                write_csv(folder / block["file"], block["header"], block["rows"])
        template = jinja2.Environment(autoescape=True, trim_blocks=True).from_string(PAGE)
        page = folder / "report.html"
        html = template.render(title=self.title, blocks=self._blocks, shown=_shown)
        page.write_text(html, encoding="utf-8")
        return page


def _shown(cell: object) -> str:
    if isinstance(cell, str) or not hasattr(cell, "__float__"):
        return "" if cell is None else str(cell)
    value = float(cell)
    if not math.isfinite(value):
        return ""
    return f"{value:.0f}" if abs(value) >= 1000 else f"{value:.4g}"
