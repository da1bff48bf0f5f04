"""Pack a model folder into a signed bundle."""

import shutil
import stat
import zipfile
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path
from typing import BinaryIO

from edge.bundle import archive, signature
from edge.core import store
from edge.core.documents import plain_name
from edge.core.durable import replacing
from edge.core.errors import InputError
from export.keys import signing_key

_LITTER = ("thumbs.db", "desktop.ini", archive.LABEL)
_SNIFFED_BYTES = 256


@dataclass(frozen=True)
class Exported:
    bundle_id: str
    product: str
    kind: str
    size_bytes: int
    signer: str  # The key's fingerprint


def export_bundle(
    model: Path, output: Path, key: Path | None = None, product: str | None = None
) -> Exported:
    kind = _check_model(model)
    _check_output(output)
    files = _model_files(model)
    signature.check_size(sum(path.stat().st_size for path in files.values()), str(model))
    label = archive.Label(
        product=plain_name(product or "") or plain_name(model.resolve().name),
        created=datetime.now(timezone.utc),
        files={name: archive.file_sha256(path) for name, path in files.items()},
    )
    private_key = signing_key(key)
    output.parent.mkdir(parents=True, exist_ok=True)
    with replacing(output) as file:
        _write_zip(file, label, files)
        seal = signature.sign(file, private_key)
    signer = signature.fingerprint(seal.signer)
    return Exported(seal.bundle_id, label.product, kind, output.stat().st_size, signer)


def _check_model(model: Path) -> str:
    """Find a damaged model here, where it can be trained again, and not at the station."""
    if not model.is_dir():
        raise InputError(f"{model} is not a model folder; give the folder that train wrote")
    kind = store.read_kind(model)
    if kind not in ("fabric", "stone", "surface", "recipe"):
        raise InputError(f"{model} is a {kind} folder; give the folder that train wrote")
    store.read_arrays(model)
    return kind


def _check_output(output: Path) -> None:
    if output.exists() and not (output.is_file() and _is_bundle(output)):
        raise InputError(f"{output} exists and is not a bundle; choose another output name")


def _is_bundle(path: Path) -> bool:
    """An empty file counts: nothing is lost by replacing it."""
    with path.open("rb") as file:
        start = file.read(_SNIFFED_BYTES)
    return not start or (start.startswith(b"PK") and archive.LABEL.encode() in start)


def _model_files(model: Path) -> dict[str, Path]:
    """What training wrote, without the notes or keys that a user may keep beside it."""
    listing = model / store.WRITTEN
    # Some ways of copying a folder drop its hidden files, and so the listing.
    written = listing.read_text(encoding="utf-8").splitlines() if listing.exists() else None
    files = {}
    for path in sorted(model.rglob("*")):
        name = path.relative_to(model)
        hidden = any(part.startswith(".") for part in name.parts) or path.name.lower() in _LITTER
        foreign = written is not None and name.as_posix() not in written
        if hidden or foreign or not path.is_file() or _is_bundle(path):
            continue
        with path.open("rb") as file:
            if b"PRIVATE KEY-----" in file.read(_SNIFFED_BYTES):
                raise InputError(
                    f"{path} is a private key, which must never reach a station; "
                    "move it out of the model folder"
                )
        files[name.as_posix()] = path
    return files


def _write_zip(file: BinaryIO, label: archive.Label, files: dict[str, Path]) -> None:
    # Stored, not deflated: weights shrink by under a tenth, and unpacking would be far slower.
    with zipfile.ZipFile(file, "w") as bundle:
        bundle.comment = bytes(signature.SEAL_BYTES)
        bundle.writestr(_member(archive.LABEL, label), label.model_dump_json(indent=2))
        for name, path in files.items():
            with path.open("rb") as source, bundle.open(_member(name, label), "w") as target:
                shutil.copyfileobj(source, target, signature.CHUNK_BYTES)


def _member(name: str, label: archive.Label) -> zipfile.ZipInfo:
    member = zipfile.ZipInfo(name, max(label.created.timetuple()[:6], (1980, 1, 1, 0, 0, 0)))
    member.external_attr = (stat.S_IFREG | 0o644) << 16
    return member
