"""A bundle's seal: an Ed25519 signature, in the zip comment, of every byte before it.

The seal has a fixed length and ends the file, so it is checked without parsing the archive.
"""

import hashlib
import os
import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import BinaryIO

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from edge.core.errors import InputError

MAX_BUNDLE_BYTES = 2 << 30  # VGG-19, the largest backbone, needs 0.9 GB for its two precisions.
CHUNK_BYTES = 1 << 20

_PREFIX = b"shadeline-seal-1:"
_SEAL = re.compile(re.escape(_PREFIX) + rb"([0-9a-f]{64}):([0-9a-f]{128})")
SEAL_BYTES = len(_PREFIX) + 64 + 1 + 128
_ZIP_END_BYTES = 22


@dataclass(frozen=True)
class Seal:
    bundle_id: str
    signer: bytes  # The raw public key


def fingerprint(public_key: bytes) -> str:
    return hashlib.sha256(public_key).hexdigest()[:16]


def check_size(size_bytes: int, name: str) -> None:
    if size_bytes > MAX_BUNDLE_BYTES:
        raise InputError(
            f"{name} is past the size limit of {MAX_BUNDLE_BYTES >> 20} MiB for a bundle; "
            "check that it is the right file, or train with a smaller backbone"
        )


def sign(file: BinaryIO, key: Ed25519PrivateKey) -> Seal:
    """Overwrite the last SEAL_BYTES of a zip, which must be its comment, with the seal."""
    digest = _digest(file)
    signer, signature = key.public_key().public_bytes_raw(), key.sign(_PREFIX + digest)
    file.seek(-SEAL_BYTES, os.SEEK_END)
    file.write(_PREFIX + f"{signer.hex()}:{signature.hex()}".encode())
    return Seal(digest.hex()[:16], signer)


def verify(file: BinaryIO, name: str, trusted: Collection[bytes] | None = None) -> Seal:
    """Without `trusted`, any signer will do: that shows only that the file is undamaged."""
    check_size(file.seek(0, os.SEEK_END), name)
    seal = _SEAL.fullmatch(_tail(file))
    if seal is None:
        raise InputError(f"{name} {_why_unsealed(file)}")
    signer, signature = (bytes.fromhex(part.decode()) for part in seal.groups())
    digest = _digest(file)
    try:
        Ed25519PublicKey.from_public_bytes(signer).verify(signature, _PREFIX + digest)
    except InvalidSignature:
        raise InputError(
            f"{name} was changed after signing, so its signature does not match; "
            "copy or export it again"
        ) from None
    if trusted is not None and signer not in trusted:
        raise InputError(
            f"{name} is signed by key {fingerprint(signer)}, which this station does not trust; "
            "export it with a trusted key, or put the signer's .pub file in the station's "
            "trusted folder"
        )
    return Seal(digest.hex()[:16], signer)


def _tail(file: BinaryIO) -> bytes:
    file.seek(max(0, file.seek(0, os.SEEK_END) - SEAL_BYTES))
    return file.read(SEAL_BYTES)


def _digest(file: BinaryIO) -> bytes:
    left = file.seek(0, os.SEEK_END) - SEAL_BYTES
    file.seek(0)
    digest = hashlib.sha256()
    while left and (chunk := file.read(min(left, CHUNK_BYTES))):
        digest.update(chunk)
        left -= len(chunk)
    return digest.digest()


def _why_unsealed(file: BinaryIO) -> str:
    if _tail(file)[-_ZIP_END_BYTES:].startswith(b"PK\x05\x06"):
        return "is unsigned; make the bundle with: shadeline export"
    file.seek(0)
    if file.read(2) in (b"PK", b""):
        return "is cut short or damaged, and its signature is missing; copy or export it again"
    return "is not a bundle; give the file that shadeline export wrote"
