import re
from hashlib import sha256

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from edge.bundle import signature
from tests import manual
from tests.edge.products.making import make_bundle
from tests.shadeline.test_evidence_commands import calibrated


def test_the_retraining_and_product_pages_work_as_written(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    calibrated(tmp_path / "line1", "pace = 0\n")
    manual.follow("retraining.md", cli)
    (job,) = cli("job", "--station", "line1", "--json").lines
    with (tmp_path / "navy.bundle").open("rb") as first_version:
        assert job["products"]["navy"] == signature.verify(first_version, "navy").bundle_id
    assert "for Acme" not in cli("product", "show", "navy", "--station", "line1").out
    assert "as before" in manual.follow("specifications.md", cli)[-1].out
    shown = manual.follow("products.md", cli)[1].out
    assert "tolerance: 0.8" in shown and "for Acme" in shown
    (job,) = cli("job", "--station", "line1", "--json").lines
    assert (job["product"], job["lot"], job["roll"]) == ("red", "D-2231", "R-02")
    assert list(job["products"]) == ["red"]
    calibrated(tmp_path / "line1", "pace = 0\nparts = 1\n")
    assert cli("run", "line1/station.toml", "--json").lines[0]["outcome"] == "pass"


def test_the_format_page_is_enough_to_verify_a_bundle(tmp_path):
    path, bundle_id = make_bundle(tmp_path, "navy")
    seal_bytes = int(re.search(r"last (\d+) bytes", manual.page("bundle-format.md"))[1])
    digest = sha256(path.read_bytes()[:-seal_bytes]).digest()
    prefix, key, signed = path.read_bytes()[-seal_bytes:].decode().split(":")
    assert (prefix, digest.hex()[:16]) == ("shadeline-seal-1", bundle_id)
    public_key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(key))
    public_key.verify(bytes.fromhex(signed), b"shadeline-seal-1:" + digest)
