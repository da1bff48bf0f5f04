"""The tables of the record database. docs/record-format.md describes them."""

import re
import sqlite3
from collections.abc import Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from edge.core.documents import check_version
from edge.records.record import Gap, JobName

VERSION = 2
FILE_NAME = "records.sqlite"
JOB_COLUMNS = ", ".join(field.name for field in fields(JobName))
GAP_COLUMNS = ", ".join(field.name for field in fields(Gap))

_FORMAT_1 = """
BEGIN;
CREATE TABLE jobs (
    id INTEGER PRIMARY KEY, kind TEXT, bundle TEXT, calibration TEXT, standard TEXT,
    product TEXT, lot TEXT, roll TEXT, mode TEXT, continuous INTEGER, simulated INTEGER
);
CREATE INDEX jobs_by_lot ON jobs (lot, roll);
CREATE TABLE parts (
    id INTEGER PRIMARY KEY, time_s REAL NOT NULL, job INTEGER NOT NULL, outcome TEXT NOT NULL,
    reason TEXT NOT NULL, label TEXT, acknowledgement TEXT, action TEXT, figures BLOB NOT NULL
);
CREATE INDEX parts_by_job ON parts (job);
CREATE INDEX parts_by_time ON parts (time_s);
CREATE TABLE details (id INTEGER PRIMARY KEY, record TEXT NOT NULL);
CREATE TABLE pictures (id INTEGER PRIMARY KEY, jpeg BLOB NOT NULL, measurement BLOB NOT NULL);
CREATE TABLE events (
    id INTEGER PRIMARY KEY, time_s REAL, kind TEXT, text TEXT, bundle TEXT, position_mm REAL
);
CREATE TABLE gaps (
    id TEXT PRIMARY KEY, job INTEGER NOT NULL, reason TEXT, parts INTEGER, boot_id INTEGER,
    start_s REAL, end_s REAL, first_part INTEGER, from_mm REAL, to_mm REAL
);
CREATE TABLE mark (id INTEGER PRIMARY KEY, boot_id INTEGER, part INTEGER, position_mm REAL);

CREATE TABLE totals (picture_bytes INTEGER NOT NULL);
INSERT INTO totals VALUES (0);
CREATE TRIGGER picture_added AFTER INSERT ON pictures BEGIN
    UPDATE totals SET picture_bytes = picture_bytes + length(new.jpeg) + length(new.measurement);
END;
CREATE TRIGGER picture_dropped AFTER DELETE ON pictures BEGIN
    UPDATE totals SET picture_bytes = picture_bytes - length(old.jpeg) - length(old.measurement);
END;
PRAGMA user_version = 1;
COMMIT;
"""
_CHECKS_OF_KIND = (
    "CASE kind WHEN 'fabric' THEN 'shade' WHEN 'stone' THEN 'class outline' ELSE '' END"
)
_FORMAT_2 = f"""
BEGIN;
ALTER TABLE jobs ADD COLUMN checks TEXT;
ALTER TABLE jobs ADD COLUMN specification TEXT;
ALTER TABLE jobs ADD COLUMN run INTEGER DEFAULT 0;
ALTER TABLE parts ADD COLUMN code TEXT;
ALTER TABLE parts ADD COLUMN confirmation TEXT DEFAULT 'commanded';
ALTER TABLE parts ADD COLUMN width_mm REAL;
ALTER TABLE parts ADD COLUMN surface REAL;
ALTER TABLE parts ADD COLUMN flaws INTEGER;
ALTER TABLE parts ADD COLUMN ruling TEXT;
ALTER TABLE parts ADD COLUMN ruled_label TEXT;
ALTER TABLE parts ADD COLUMN booked_as TEXT;
CREATE INDEX parts_moved ON parts (id) WHERE booked_as IS NOT NULL;
CREATE INDEX events_by_kind ON events (kind);
ALTER TABLE totals ADD COLUMN cap_bytes REAL;
UPDATE jobs SET checks = {_CHECKS_OF_KIND};
PRAGMA user_version = 2;
COMMIT;
"""
UPGRADES = (_FORMAT_1, _FORMAT_2)  # Each from the format before it
# A reader changes no file, so it sees format 1 through these.
FORMAT_1_VIEWS = f"""
CREATE TEMP VIEW jobs AS
    SELECT *, {_CHECKS_OF_KIND} AS checks, NULL AS specification, 0 AS run FROM main.jobs;
CREATE TEMP VIEW parts AS
    SELECT *, NULL AS code, 'commanded' AS confirmation, NULL AS width_mm, NULL AS surface,
    NULL AS flaws, NULL AS ruling, NULL AS ruled_label, NULL AS booked_as FROM main.parts;
"""
# Format 1 left `judged` out where the host overruled a pass, so only the words tell.
_OVERRULED_IN_FORMAT_1 = re.compile(r"\d+ mm of it lay outside the view|this line has no gate")


def upgraded_details(details: dict[str, Any]) -> dict[str, Any]:
    verdict = details["verdict"]
    if "code" not in verdict and _OVERRULED_IN_FORMAT_1.match(verdict["reason"]):
        return {**details, "judged": "pass"}
    return details


def database_version(connection: sqlite3.Connection, path: Path) -> int:
    """0 for a file that has no tables yet."""
    version: int = connection.execute("PRAGMA user_version").fetchone()[0]
    check_version(version, VERSION, path)
    return version


def is_damage(error: Exception) -> bool:
    """Whether the file itself is wrong, as against a disk that is full or busy."""
    # SQLITE_CORRUPT and SQLITE_NOTADB alone come as the bare base class.
    return type(error) is sqlite3.DatabaseError or "no such table" in str(error)


def job_name(columns: Sequence[Any]) -> JobName:
    name = JobName(*columns)
    return replace(name, continuous=bool(name.continuous), simulated=bool(name.simulated))
