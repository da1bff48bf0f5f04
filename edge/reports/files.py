"""The names in a report's folder."""

PAGE = "report.html"
_TABLES = ("parts", "rolls", "points", "flaws", "classes", "gaps", "events")
FILES = (PAGE, *(f"{name}.csv" for name in _TABLES))
