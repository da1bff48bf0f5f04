"""HTML from the templates. Every value is escaped, so users' names stay text."""

import math
from datetime import datetime
from typing import Any

import jinja2

NOT_MEASURED = "–"


def figure(value: float | None, form: str = ".2f") -> str:
    if value is None or math.isnan(value):
        return NOT_MEASURED
    text = format(value, form)
    return text if text.strip("+-0.") else text.lstrip("+-")  # Zero has no sign.


def local_time(time_s: float | None, form: str = "%Y-%m-%d %H:%M:%S") -> str:
    return datetime.fromtimestamp(time_s).astimezone().strftime(form) if time_s else NOT_MEASURED


_ENVIRONMENT = jinja2.Environment(
    loader=jinja2.PackageLoader("edge.pages"),
    autoescape=True,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=jinja2.StrictUndefined,
)
_ENVIRONMENT.filters.update(figure=figure, local_time=local_time)


def render(template: str, **values: Any) -> str:
    return _ENVIRONMENT.get_template(template).render(values)
