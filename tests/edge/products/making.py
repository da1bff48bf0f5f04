"""Small real models, bundles and stations, and bundles that are wrong in one way each."""

import hashlib
import io
import json
import stat
import zipfile

import numpy as np
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from edge.bundle import signature
from edge.bundle.trust import trust
from edge.core.folder import StationFolder
from export.keys import signing_key
from export.packing import export_bundle
from training.fabric.train import train_fabric

BLUE, RED, GREEN = (60, 90, 150), (160, 60, 60), (70, 140, 90)


def cloth(rgb):
    noise = np.random.default_rng(0).normal(0, 2, (96, 96, 1))
    return np.round(noise + rgb).astype(np.uint8)


def make_model(folder, rgb=BLUE):
    train_fabric(cloth(rgb), None).save(folder)
    return folder


def make_bundle(folder, name, rgb=BLUE, product="shirting"):
    """Returns the bundle's path and id."""
    path = folder / f"{name}.bundle"
    return path, export_bundle(make_model(folder / name, rgb), path, product=product).bundle_id


def make_station(root):
    station = StationFolder(root)
    trust(station, signing_key().public_key())
    station.config.write_text('devices = "simulator"\n[models]\nsticks = []\n')
    return station


def repack(bundle, change=lambda files: None, label=None, key=None, extra=None):
    """The bytes of a validly signed bundle, after `change` has edited its files."""
    with zipfile.ZipFile(bundle) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    listed = json.loads(files.pop("bundle.json"))
    change(files)
    listed["files"] = {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.comment = bytes(signature.SEAL_BYTES)
        archive.writestr("bundle.json", json.dumps({**listed, **(label or {})}))
        for name, data in files.items():
            archive.writestr(name, data)
        if extra:
            extra(archive)
    signature.sign(packed, key or signing_key())
    return packed.getvalue()


def _edit_manifest(**values):
    def change(files):
        files["manifest.json"] = json.dumps(
            {**json.loads(files["manifest.json"]), **values}
        ).encode()

    return change


def _unsigned(bundle):
    packed = io.BytesIO(bundle.read_bytes())
    with zipfile.ZipFile(packed, "a") as archive:
        archive.comment = b""
    return packed.getvalue()


def _one_byte_changed(bundle):
    data = bytearray(bundle.read_bytes())
    data[len(data) // 2] ^= 1
    return bytes(data)


def _link(archive):
    member = zipfile.ZipInfo("link")
    member.external_attr = (stat.S_IFLNK | 0o777) << 16
    archive.writestr(member, "..")


def _claims_to_be_huge(archive):
    archive.writestr("padding", b"")
    archive.getinfo("padding").file_size = signature.MAX_BUNDLE_BYTES


def write_faulty(fault, good, path):
    """Write a bundle like `good` but for one fault, and return words that its refusal must hold."""
    make, words = FAULTS[fault]
    path.write_bytes(make(good))
    if fault == "past the size limit":
        with path.open("r+b") as file:
            file.truncate(signature.MAX_BUNDLE_BYTES + 1)  # Sparse
    return words


FAULTS = {
    "unsigned": (_unsigned, "is unsigned"),
    "signed by a stranger": (
        lambda good: repack(good, key=Ed25519PrivateKey.generate()),
        "does not trust",
    ),
    "changed by one byte": (_one_byte_changed, "changed after signing"),
    "cut short": (lambda good: good.read_bytes()[:-300], "cut short"),
    "not a bundle": (lambda good: b"lot,roll\n", "not a bundle"),
    "newer bundle format": (lambda good: repack(good, label={"format_version": 2}), "newer format"),
    "newer model format": (
        lambda good: repack(good, _edit_manifest(format_version=3)),
        "upgrade Shadeline",
    ),
    "past the size limit": (lambda good: good.read_bytes(), "size limit"),
    "past the size limit unpacked": (
        lambda good: repack(good, extra=_claims_to_be_huge),
        "size limit",
    ),
    "path above its folder": (
        lambda good: repack(good, lambda files: files.update({"../../../escaped": b"x"})),
        "path outside its folder",
    ),
    "link": (lambda good: repack(good, extra=_link), "path outside its folder"),
    "failing its self-test": (
        lambda good: repack(good, _edit_manifest(sample_score=5.0)),
        "self-test",
    ),
}
