import json

import numpy as np
import pytest

from edge.core import store
from edge.core.errors import InputError


class Thing(store.Manifest):
    kind: str = "thing"
    size: int


def test_saving_again_replaces_the_folder_whole(tmp_path):
    store.save(tmp_path / "thing", Thing(size=1), {"a": np.ones(2)}, {"inner/old": b"1"})
    store.save(tmp_path / "thing", Thing(size=2), {"b": np.ones(3)})
    assert store.read_manifest(tmp_path / "thing", Thing).size == 2
    assert list(store.read_arrays(tmp_path / "thing")) == ["b"]
    assert [path.name for path in tmp_path.iterdir()] == ["thing"]


def test_a_failed_save_keeps_the_earlier_folder(tmp_path, monkeypatch):
    store.save(tmp_path / "thing", Thing(size=1), {})

    def full(path, data):
        raise OSError("disk full")

    monkeypatch.setattr(store, "write_synced", full)
    with pytest.raises(OSError, match="disk full"):
        store.save(tmp_path / "thing", Thing(size=2), {})
    assert store.read_manifest(tmp_path / "thing", Thing).size == 1


def test_a_users_own_files_in_the_folder_are_never_deleted(tmp_path):
    store.save(tmp_path / "thing", Thing(size=1), {})
    (tmp_path / "thing/notes.txt").write_text("mine")
    store.save(tmp_path / "thing", Thing(size=2), {})
    assert (tmp_path / "thing/notes.txt").read_text() == "mine"


def test_newer_damaged_and_pickled_folders_are_refused(tmp_path):
    store.save(tmp_path / "thing", Thing(size=1), {"a": np.array([{}], object)})
    with pytest.raises(InputError, match="damaged"):
        store.read_arrays(tmp_path / "thing")
    manifest = tmp_path / "thing" / store.MANIFEST
    manifest.write_text(json.dumps({"format_version": 99, "kind": "thing"}))
    with pytest.raises(InputError, match="upgrade"):
        store.read_manifest(tmp_path / "thing", Thing)
    manifest.write_text("{")
    with pytest.raises(InputError, match="damaged"):
        store.read_manifest(tmp_path / "thing", Thing)
