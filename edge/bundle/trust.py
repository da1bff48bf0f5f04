"""The public keys whose bundles a station accepts."""

from pathlib import Path

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from edge.bundle.signature import fingerprint
from edge.core.durable import replace_file
from edge.core.errors import InputError
from edge.core.folder import StationFolder


def public_key_text(key: Ed25519PublicKey) -> bytes:
    return key.public_bytes(serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH)


def read_public_key(path: Path) -> Ed25519PublicKey:
    text = path.read_bytes().decode("utf-8-sig", errors="replace").strip()
    if "PRIVATE KEY" in text:
        raise InputError(
            f"{path} is a private key, which must never reach a station; "
            "give the .pub file beside it"
        )
    try:
        key = serialization.load_ssh_public_key(text.encode())
    except (ValueError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, Ed25519PublicKey):
        raise InputError(
            f"{path} is not an Ed25519 public key; give the .pub file that shadeline key names"
        )
    return key


def trust(station: StationFolder, key: Ed25519PublicKey) -> str:
    """Make the station accept this key's bundles. Returns the key's fingerprint."""
    name = fingerprint(key.public_bytes_raw())
    station.trusted_keys.mkdir(parents=True, exist_ok=True)
    replace_file(station.trusted_keys / f"{name}.pub", public_key_text(key) + b"\n")
    return name


def trusted_keys(station: StationFolder) -> set[bytes]:
    files = sorted(station.trusted_keys.glob("[!.]*.pub"))
    if not files:
        raise InputError(
            f"{station.root} trusts no key; put the .pub file that shadeline key names "
            f"in {station.trusted_keys}"
        )
    return {read_public_key(path).public_bytes_raw() for path in files}
