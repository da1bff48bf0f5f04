"""The private key that signs bundles. It stays on the workstation."""

import os
from contextlib import suppress
from pathlib import Path

import platformdirs
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from edge.bundle.trust import public_key_text
from edge.core.durable import replace_file, scratch_beside, sync_folder
from edge.core.errors import InputError


def user_key_path() -> Path:
    return platformdirs.user_config_path("shadeline") / "signing-key"


def signing_key(path: Path | None = None) -> Ed25519PrivateKey:
    """The key in `path`; by default the user's own, which is made on first use."""
    if path is None:
        path = user_key_path()
        if not path.exists():
            make_key(path)
    return _read_key(path)


def make_key(path: Path) -> None:
    """Write a new key that only its owner can read, unless the file exists already."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    text = Ed25519PrivateKey.generate().private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    scratch = scratch_beside(path)
    try:
        with open(scratch, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        # A link, unlike a rename, never replaces a key that another process made meanwhile.
        with suppress(FileExistsError):
            os.link(scratch, path)
    finally:
        scratch.unlink(missing_ok=True)
    sync_folder(path.parent)
    write_public_key(path)


def write_public_key(path: Path) -> Path:
    """Put the half that stations hold beside the private key, and say where."""
    public = path.with_name(f"{path.name}.pub")
    replace_file(public, public_key_text(_read_key(path).public_key()) + b"\n")
    return public


def _read_key(path: Path) -> Ed25519PrivateKey:
    if not path.is_file():
        raise InputError(f"there is no key at {path}; make one with: shadeline key {path}")
    text = path.read_bytes()
    key: object
    try:
        if b"OPENSSH PRIVATE KEY" in text:
            key = serialization.load_ssh_private_key(text, password=None)
        else:
            key = serialization.load_pem_private_key(text, password=None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, Ed25519PrivateKey):
        raise InputError(
            f"{path} is not an Ed25519 private key without a passphrase; "
            "give the file that shadeline key made, not its .pub"
        )
    return key
