"""What spectrophotometers export: CGATS, Datacolor QTX and CxF3."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from edge.colour.spectra import PRINT, USUAL_VIEWINGS, WAVELENGTHS_NM, interpolated, white_of
from edge.core.errors import InputError
from edge.files.table_cells import Sheet, check_size

QTX_MARK = re.compile(r"\[(?:STANDARD|BATCH)_DATA\s*\d*\]", re.IGNORECASE)
_CGATS_WORD = re.compile(r'"([^"]*)"|(#.*)|(\S+)')
# These define the colorimetry. MEASUREMENT_SOURCE may name no more than the instrument's own lamp.
_CGATS_VIEWING = ("ILLUM", "OBSERVER", "WEIGHTING_FUNCTION", "VIEWING")
_CGATS_NAMES = ("ORIGINATOR", "MANUFACTURER", "CREATED", "SERIAL", "KEYWORD")
_WHITE_ROUNDING = 0.003

Record = dict[str, str]
Specifications = dict[str | None, ElementTree.Element]


def read_cgats(path: Path, text: str) -> Sheet:
    """The file's first table; ArgyllCMS appends others that hold no measurements."""
    sheet = Sheet([], [], [], [])
    part, stated_rows, hints = "END_DATA_FORMAT", None, []
    for number, line in enumerate(text.splitlines(), 1):
        words = [m[3] or m[1].strip() for m in _CGATS_WORD.finditer(line) if not m[2]]
        if not words:
            hints += [line] if line.lstrip().startswith("#") else []
            continue
        if words[0] in ("BEGIN_DATA_FORMAT", "END_DATA_FORMAT", "BEGIN_DATA", "END_DATA"):
            part = words[0]
            if part == "END_DATA":
                break
        elif part == "BEGIN_DATA_FORMAT":
            sheet.header.extend(words)
        elif part == "BEGIN_DATA":
            sheet.rows.append(_cgats_row(path, number, line, words, len(sheet.header)))
            sheet.places.append(f"line {number}")
        elif words[0] == "NUMBER_OF_SETS":
            stated_rows = words[-1]
        elif words[0] == "ILLUMINANT_WHITE_POINT_XYZ":
            sheet.remarks.append(_viewing_of_white(" ".join(words[1:])))
        elif words[0].upper().startswith(_CGATS_VIEWING):
            sheet.remarks.append(" ".join(words))
        elif words[0] not in _CGATS_NAMES:
            hints.append(" ".join(words))
    check_size(path, rows=len(sheet.rows), columns=len(sheet.header))
    if part != "END_DATA":
        raise InputError(f"{path} is cut short (no END_DATA); export it again")
    if stated_rows not in (None, str(len(sheet.rows))):
        raise InputError(
            f"{path} has {len(sheet.rows)} rows and NUMBER_OF_SETS says {stated_rows}; "
            "export it again, or correct that number"
        )
    # IT8.7, CGATS.17 and ISO 28178 take their colorimetry from ISO 13655. So does ArgyllCMS.
    colorimetric = any(name.upper().startswith(("LAB_", "XYZ_")) for name in sheet.header)
    implied = PRINT if colorimetric or text.lstrip().startswith("CTI3") else None
    return replace(sheet, hints=tuple(hints), implied=implied)


def _viewing_of_white(text: str) -> str:
    """ArgyllCMS names any illuminant but D50 by its white alone."""
    white = np.array(re.findall(r"\d*\.?\d+", text), float)
    if len(white) == 3 and white[1]:
        apart = {each: np.abs(white_of(each) - white / white[1]).max() for each in USUAL_VIEWINGS}
        if apart[nearest := min(apart, key=apart.__getitem__)] < _WHITE_ROUNDING:
            return f"Illuminant {nearest.illuminant}, observer {nearest.observer}"
    return "Illuminant Custom"


def _cgats_row(path: Path, number: int, line: str, words: list[str], width: int) -> list[str]:
    if len(words) != width:  # Tab-separated exports leave names with spaces unquoted.
        words = [cell.strip().strip('"') for cell in line.strip().split("\t")]
    if len(words) != width:
        raise InputError(f"{path}, line {number} should have {width} values; export it again")
    return words


def read_qtx(path: Path, text: str) -> Sheet:
    """A row for each standard and each batch. Reflectance is in percent by definition."""
    sections = QTX_MARK.split(text.replace("\r", "\n"))[1:]
    check_size(path, rows=len(sections))
    records = []
    for section in sections:
        pieces = re.split(r"(?m)^\s*(\w+)\s*=", section)[1:]
        fields = {
            key.upper(): value.strip().rstrip(",")
            for key, value in zip(pieces[::2], pieces[1::2], strict=True)
        }
        kind = "BAT" if any(key.startswith("BAT_") for key in fields) else "STD"
        name = fields.get(f"{kind}_NAME", "")
        try:
            percent = [float(value) for value in fields[f"{kind}_R"].split(",")]
            start, step, count = (
                float(fields[f"{kind}_REFL{key}"]) for key in ("LOW", "INTERVAL", "POINTS")
            )
            if len(percent) != count:
                raise ValueError(f"{len(percent)} values where it states {count:g}")
        except (KeyError, ValueError) as error:
            raise _damaged(path, name, error) from error
        spectrum = _spectrum(path, name, start, step, [value / 100 for value in percent])
        about = {"sample": name, "standard": fields.get("STD_NAME", "")}
        records.append(about | {"geometry": fields.get(f"{kind}_VIEWING", "")} | spectrum)
    return _sheet(records)


def read_cxf(path: Path, data: bytes) -> Sheet:
    """A row for each measurement of each object. Reflectance is a fraction by definition."""
    try:
        root = ElementTree.fromstring(data.lstrip())
    except ElementTree.ParseError as error:
        raise InputError(f"{path} is damaged XML ({error}); export it again as CxF3") from error
    specifications = {s.get("Id"): s for s in root.iterfind(".//{*}ColorSpecification")}
    objects = root.iterfind(".//{*}ObjectCollection/{*}Object")
    records = [record for item in objects for record in _cxf_records(path, item, specifications)]
    if not records:
        raise InputError(f"{path} holds no CxF3 spectra or Lab values; export it again as CxF3")
    check_size(path, rows=len(records))
    return _sheet(records)


def _cxf_records(
    path: Path, item: ElementTree.Element, specifications: Specifications
) -> Iterator[Record]:
    name, amounts = item.get("Name", ""), item.iterfind("{*}DeviceColorValues/*/*")
    about = {part.tag.rpartition("}")[2]: (part.text or "").strip() for part in amounts}
    spectra, labs = item.findall(".//{*}ReflectanceSpectrum"), item.findall(".//{*}ColorCIELab")

    def stated(colour: ElementTree.Element, key: str) -> str:
        own = specifications.get(colour.get("ColorSpecification"))
        return "" if own is None else own.findtext(".//{*}" + key, "").strip()

    measurements = spectra or labs
    geometries = [stated(each, "SphereGeometry") for each in measurements]
    for colour, geometry in zip(measurements, geometries, strict=True):
        key = colour.get("ColorSpecification")
        # Gloss has its own column. Other conditions, such as M0 and M2, are told apart by name.
        sample = f"{name} ({key})" if geometries.count(geometry) > 1 else name
        record = {"sample": sample, **about, "geometry": geometry}
        own = [lab for lab in labs if lab.get("ColorSpecification") == key]
        if len(measurements) == 1:
            own = own or labs
        for lab in own[:1]:
            record |= {f"LAB_{axis}": lab.findtext("{*}" + axis, "").strip() for axis in "LAB"}
        record |= {term: stated([*own, colour][0], term) for term in ("Illuminant", "Observer")}
        yield record | (_cxf_spectrum(path, name, colour, specifications) if spectra else {})


def _cxf_spectrum(
    path: Path,
    name: str,
    spectrum: ElementTree.Element,
    specifications: Specifications,
) -> Record:
    try:
        span = specifications[spectrum.get("ColorSpecification")].find(".//{*}WavelengthRange")
        stated = {**({} if span is None else span.attrib), **spectrum.attrib}
        start, step = float(stated["StartWL"]), float(stated["Increment"])
        values = [float(value) for value in (spectrum.text or "").split()]
    except (KeyError, ValueError) as error:
        raise _damaged(path, name, error) from error
    return _spectrum(path, name, start, step, values)


def _damaged(path: Path, name: str, error: Exception) -> InputError:
    fault = f"no {error}" if isinstance(error, KeyError) else str(error)
    return InputError(f"{path}: sample {name!r} has no whole spectrum ({fault}); export it again")


def _spectrum(
    path: Path, name: str, start_nm: float, step_nm: float, values: list[float]
) -> Record:
    """Each sample may have its own wavelengths, so they are made alike here."""
    try:
        fractions = interpolated(start_nm + step_nm * np.arange(len(values)), np.array(values))
    except ValueError as error:
        raise InputError(f"{path}, sample {name!r}: {error}") from error
    return {f"R{nm:g}": f"{r:.9f}" for nm, r in zip(WAVELENGTHS_NM, fractions, strict=True)}


def _sheet(records: list[Record]) -> Sheet:
    header = list(dict.fromkeys(name for record in records for name in record))
    rows = [[record.get(name, "") for name in header] for record in records]
    return Sheet(header, rows, [f"sample {record['sample']!r}" for record in records], [])
