"""HTML from the templates. Every value is escaped, so users' names stay text."""

import math
from datetime import datetime
from functools import cache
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


@cache
def _environment(package: str) -> jinja2.Environment:
    """With a package's own templates, and the macros and style that all pages share."""
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader(list(map(jinja2.PackageLoader, (package, "edge.reports")))),
        autoescape=True,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters.update(figure=figure, local_time=local_time)
    return environment


def render(package: str, template: str, **values: Any) -> str:
    return _environment(package).get_template(template).render(values)
