"""What spectrophotometers export: CGATS, Datacolor QTX and CxF3."""

import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from edge.colour.spectra import WAVELENGTHS_NM
from edge.core.errors import InputError
from edge.files.table_cells import Sheet, check_size
from edge.files.table_colour import resample

QTX_MARK = re.compile(r"\[(?:STANDARD|BATCH)_DATA\s*\d*\]", re.IGNORECASE)
_CGATS_WORD = re.compile(r'"([^"]*)"|(#.*)|(\S+)')
# Free text, in which "D65" may be no more than part of a name.
_CGATS_PROSE = ("ORIGINATOR", "DESCRIPTOR", "FILE_DESCRIPTOR", "CREATED", "PRINT_CONDITIONS")

Record = dict[str, str]


def read_cgats(path: Path, text: str) -> Sheet:
    """The file's first table; ArgyllCMS appends others that hold no measurements."""
    sheet = Sheet([], [], [], [])
    part, stated_rows = "END_DATA_FORMAT", None
    for number, line in enumerate(text.splitlines(), 1):
        words = [m[3] or m[1].strip() for m in _CGATS_WORD.finditer(line) if not m[2]]
        if not words:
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
        elif words[0] not in _CGATS_PROSE:
            sheet.remarks.append(" ".join(words))
    check_size(path, rows=len(sheet.rows), columns=len(sheet.header))
    if part != "END_DATA":
        raise InputError(f"{path} is cut short (no END_DATA); export it again")
    if stated_rows not in (None, str(len(sheet.rows))):
        raise InputError(
            f"{path} has {len(sheet.rows)} rows and NUMBER_OF_SETS says {stated_rows}; "
            "export it again, or correct that number"
        )
    if text.lstrip().startswith("CTI3") and not re.search(r"(?i)illum|\bD\d\d\b", text):
        sheet.remarks.append("D50, 2 degree")  # What the .ti3 format means unless it says otherwise
    return sheet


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
        records.append({"sample": name, "standard": fields.get("STD_NAME", ""), **spectrum})
    return _sheet(records, [])


def read_cxf(path: Path, data: bytes) -> Sheet:
    """A row for each object that has a colour. Reflectance is a fraction by definition."""
    try:
        root = ElementTree.fromstring(data.lstrip())
    except ElementTree.ParseError as error:
        raise InputError(f"{path} is damaged XML ({error}); export it again as CxF3") from error
    specifications = {s.get("Id"): s for s in root.iterfind(".//{*}ColorSpecification")}
    records, remarks = [], set()
    for item in root.iterfind(".//{*}ObjectCollection/{*}Object"):
        name = item.get("Name", "")
        spectrum, lab = item.find(".//{*}ReflectanceSpectrum"), item.find(".//{*}ColorCIELab")
        record = {"sample": name}
        for amounts in item.iterfind("{*}DeviceColorValues/*"):
            record |= {part.tag.rpartition("}")[2]: (part.text or "").strip() for part in amounts}
        if lab is not None:
            record |= {f"LAB_{axis}": lab.findtext("{*}" + axis, "").strip() for axis in "LAB"}
        if spectrum is not None:
            record |= _cxf_spectrum(path, name, spectrum, specifications)
        colour = spectrum if lab is None else lab
        if colour is not None:
            records.append(record)
            if (stated := specifications.get(colour.get("ColorSpecification"))) is not None:
                for key in ("Illuminant", "Observer"):
                    remarks.add(f"{key} {stated.findtext('.//{*}' + key, '')}")
    if not records:
        raise InputError(f"{path} holds no CxF3 spectra or Lab values; export it again as CxF3")
    check_size(path, rows=len(records))
    return _sheet(records, sorted(remarks))


def _cxf_spectrum(
    path: Path,
    name: str,
    spectrum: ElementTree.Element,
    specifications: dict[str | None, ElementTree.Element],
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
        fractions = resample(start_nm + step_nm * np.arange(len(values)), np.array(values))
    except ValueError as error:
        raise InputError(f"{path}, sample {name!r}: {error}") from error
    return {f"R{nm:g}": f"{r:.9f}" for nm, r in zip(WAVELENGTHS_NM, fractions, strict=True)}


def _sheet(records: list[Record], remarks: list[str]) -> Sheet:
    header = list(dict.fromkeys(name for record in records for name in record))
    rows = [[record.get(name, "") for name in header] for record in records]
    return Sheet(header, rows, [f"sample {record['sample']!r}" for record in records], remarks)
