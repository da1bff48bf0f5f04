"""The pages that no other test follows, and the links between all of them."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from edge.files.images import write_sample
from edge.simulator.fabric import dye_piece
from edge.simulator.items import centred
from edge.simulator.library import shades
from edge.simulator.optics import Optics
from edge.simulator.renderer import Renderer
from edge.simulator.shots import save_shots
from tests import manual
from tests.edge.checks.surface.cloths import painted, plain


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", ["installation.md", "results/speed.md"])
def test_a_page_that_needs_no_files(cli, name):
    assert manual.follow(name, cli)[-1].out


def test_calibration_and_fabric(cli, capsys):
    renderer, rng = Renderer(Optics()), np.random.default_rng(0)
    save_shots(Path("shots"), renderer)
    rows = ["sample,L,a,b"]
    sizes = {"standard": 0, **{f"samples/{n:03}": 0.2 * n for n in range(1, 13)}}
    sizes |= {f"held-out/{c}/{n}": size for c, size in (("pass", 0.1), ("reject", 3)) for n in "12"}
    for name, de00 in sizes.items():
        piece = dye_piece(shades()[10], rng, de00=de00)
        write_sample(Path(name), renderer.sample([centred(piece)]))
        if not name.startswith("held-out"):
            rows.append("{},{},{},{}".format(name, *piece.lab()))
    Path("graded.csv").write_text("\n".join(rows))

    assert "Held-out error" in manual.follow("photographs.md", cli)[0].out
    cli("train", "fabric", "standard", "--calibration", "cal", "-o", "navy")
    shutil.copytree("navy", "navy-old")
    assert "100.0% right on 4 samples" in manual.follow("fabric.md", cli)[-1].out
    [example] = manual.python_examples("verdicts.md")
    exec(example, {})
    assert capsys.readouterr().out.startswith("pass")


def test_surface(cli):
    for number in range(6):
        write_sample(Path(f"good/{number}"), plain(number))
        write_sample(Path(f"slubs/{number}"), painted(plain(10 + number), "slub", 99, 99)[0])
    for folder in ("suspects", "missed", "trial/test/hole"):
        write_sample(Path(folder, "1"), painted(plain(len(folder)), "hole", 99, 99)[0])
    write_sample(Path("trial/test/good/1"), plain(30))
    taught, inspected, _, scored = manual.follow("surface.md", cli)
    assert "held-out" in taught.out and "a hole of" in inspected.out and "AUROC 1.000" in scored.out


def anchors(path):
    headings = re.findall(r"^#+ (.+)$", path.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere_and_every_page_is_linked():
    pages = {*manual.ROOT.glob("*.md"), *(manual.ROOT / "docs").rglob("*.md")}
    linked = {manual.ROOT / "README.md"}
    for path in pages:
        for target, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", path.read_text("utf-8")):
            file = (path.parent / target).resolve() if target else path
            assert file.exists(), f"{path.name} links to {target}"
            assert not anchor or anchor in anchors(file), f"{path.name} links to {target}#{anchor}"
            linked.add(file)
    assert pages <= linked
