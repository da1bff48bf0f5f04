"""Files as cameras, phones and their viewers write them."""

import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, TiffImagePlugin
from PIL.ExifTags import IFD
from PIL.ExifTags import Base as Tag

from edge.colour.spaces import srgb_decode
from edge.core.errors import InputError
from edge.files.images import encode_image, read_image, samples_in, write_image
from edge.imaging.exposures import load_exposure
from edge.imaging.frames import PixelFormat
from edge.imaging.imager import open_imager
from edge.imaging.subcells import read_subcells
from tests.edge.files.test_images import (
    ADOBE_PRIMARIES,
    DEEP,
    RGB,
    chunk,
    deep_png,
    deep_tiff,
    fixed,
    gamma,
    icc,
    saved,
    wide_profile,
)
from training.fabric.train import train_fabric

HEIC = Path(__file__).parent / "heic"
VIVID = (40, 200, 150)
# The published matrices, in linear light
P3_TO_SRGB = np.array([[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0786, 1.0983]])
ADOBE_TO_SRGB = np.array([[1.3984, -0.3984, 0], [0, 1, 0], [0, -0.0429, 1.0429]])
P3_VIVID = P3_TO_SRGB @ srgb_decode(np.array(VIVID) / 255)
ADOBE_VIVID = ADOBE_TO_SRGB @ (np.array(VIVID) / 255) ** 2.2


def netpbm(path, pixels, top):
    header = f"P{5 if pixels.ndim == 2 else 6}\n# A viewer\n40 24\n{top}\n".encode()
    path.write_bytes(header + pixels.astype(">u2" if top > 255 else "u1").tobytes())
    return path


def pages(path, *images_with_tags):
    with TiffImagePlugin.AppendingTiffWriter(path, new=True) as writer:
        for pixels, tags in images_with_tags:
            if pixels.dtype == np.uint16:
                writer.write(encode_image(pixels, ".tif"))
            else:
                Image.fromarray(pixels).save(writer, "TIFF", tiffinfo=tags)
            writer.newFrame()
    return path


@pytest.mark.parametrize("channels", [np.s_[..., 0], np.s_[...]])
@pytest.mark.parametrize(
    ("shift", "top", "bits"), [(8, 255, None), (6, 1023, 10), (4, 4095, 12), (4, 65535, None)]
)
def test_pgm_and_ppm_keep_their_counts_and_state_their_depth(tmp_path, channels, shift, top, bits):
    exposure = read_image(netpbm(tmp_path / "a.pnm", DEEP[channels] >> shift, top))
    assert np.array_equal(exposure.pixels, DEEP[channels] >> shift) and exposure.bits == bits


def test_a_full_scale_that_is_no_depth_is_widened(tmp_path):
    exposure = read_image(netpbm(tmp_path / "a.pgm", np.full((24, 40), 200), 1000))
    assert (exposure.pixels[0, 0], exposure.bits) == (13107, 16)


def test_a_tiff_states_its_depth_only_where_its_pixels_agree(tmp_path):
    grey = Image.fromarray(DEEP[..., 0] >> 4)
    assert read_image(saved(tmp_path / "a.tif", grey, tiffinfo={281: 4095})).bits == 12
    assert read_image(deep_tiff(tmp_path / "b.tif", MaxSampleValue=4095)).bits is None


@pytest.mark.parametrize(("name", "depth"), [("turned.heic", np.uint8), ("ten.heic", np.uint16)])
def test_heic_is_upright_and_keeps_its_depth(name, depth):
    pixels = read_image(HEIC / name).pixels
    assert pixels.shape == (96, 64, 3) and pixels.dtype == depth
    assert pixels[40, 30] / np.iinfo(depth).max * 255 == pytest.approx([200, 90, 30], abs=2)


@pytest.mark.parametrize("picture", [RGB, DEEP])
@pytest.mark.parametrize("tags", [{}, {Tag.NewSubfileType: 1}])
def test_a_thumbnail_is_not_the_picture(tmp_path, picture, tags, caplog):
    path = pages(tmp_path / "a.tif", (RGB[:8, :8], tags), (picture, {}))
    assert np.array_equal(read_image(path).pixels, picture) and not caplog.text


def test_further_pictures_are_told_of(tmp_path, caplog):
    assert np.array_equal(read_image(pages(tmp_path / "a.tif", (RGB, {}), (~RGB, {}))).pixels, RGB)
    assert "a.tif holds 2 pictures" in caplog.text


@pytest.mark.parametrize("order", [1, -1])
def test_the_largest_picture_of_an_mpo(tmp_path, order):
    first, second = [Image.new("RGB", (8, 8)), Image.new("RGB", (32, 16), VIVID)][::order]
    path = saved(tmp_path / "a.jpg", first, format="MPO", save_all=True, append_images=[second])
    assert read_image(path).pixels[15, 31] == pytest.approx(VIVID, abs=2)


@pytest.mark.parametrize(
    ("name", "tags", "message"),
    [
        ("a.NEF", {}, "a camera's raw file"),
        ("renamed.tif", {Tag.DNGVersion: b"\1\4\0\0"}, "a camera's raw file"),
        ("renamed.tif", {Tag.NewSubfileType: 1, Tag.SubIFDs: 8}, "a camera's raw file"),
        ("a.tif", {Tag.NewSubfileType: 1}, "only a preview"),
    ],
)
def test_a_preview_is_never_graded(tmp_path, name, tags, message):
    with pytest.raises(InputError, match=message):
        read_image(saved(tmp_path / name, format="TIFF", tiffinfo=tags))


def twelve_bit_jpeg(path):
    path.write_bytes(
        encode_image(RGB, ".jpg").replace(b"\xff\xc0\0\x11\x08", b"\xff\xc1\0\x11\x0c")
    )
    return path


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda path: saved(path, format="GIF"), "GIF format"),
        (lambda path: saved(path, format="JPEG2000"), "JPEG 2000 format"),
        (lambda path: saved(path, format="PDF"), "is not a PNG, JPEG"),
        (twelve_bit_jpeg, "JPEG of more than 8 bits"),
        (lambda path: deep_tiff(path, BitsPerSample=12), "TIFF of 3 x 12 bits"),
        (lambda path: deep_tiff(path, Compression=34712), "compression 34712"),
    ],
)
def test_what_is_only_unsupported_is_not_called_truncated(tmp_path, write, message):
    with pytest.raises(InputError, match=message) as refusal:
        read_image(write(tmp_path / "a.png"))
    assert "is truncated" not in str(refusal.value)


def test_nothing_in_a_folder_is_passed_over_in_silence(tmp_path, caplog):
    for name in ("1.dat", "2", "3.jpg", "sub/4.jpg"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        saved(tmp_path / name, format="JPEG")
    write_image(tmp_path / "3_mask.png", RGB[..., 0])
    for name in ("5.CR3", "6.bin", "notes.txt", "Thumbs.db"):
        (tmp_path / name).touch()
    assert [path.name for path in samples_in(tmp_path)] == ["1.dat", "2", "3.jpg", "5.CR3"]
    assert all(name in caplog.text for name in ("3_mask.png", "6.bin", "sub"))
    assert "notes.txt" not in caplog.text


def with_tables(path):
    """Adobe RGB again, as a scanner's profile would hold it."""
    corners = np.indices((2, 2, 2)).reshape(3, -1).T @ np.array(ADOBE_PRIMARIES) * 32768
    curve = np.rint(np.linspace(0, 1, 256) ** 2.2 * 65535).astype(">u2").tobytes()
    table = b"mft2" + struct.pack(">I4B", 0, 3, 3, 2, 0) + fixed(*np.eye(3).ravel())
    table += struct.pack(">HH", 256, 2) + curve * 3 + corners.astype(">u2").tobytes()
    profile = icc({b"A2B0": table + struct.pack(">HH", 0, 65535) * 3})
    return saved(path, Image.new("RGB", (32, 32), VIVID), icc_profile=profile)


def with_matrix(path):
    return saved(path, Image.new("RGB", (32, 32), VIVID), icc_profile=wide_profile(gamma(2.2)))


def with_exif_alone(path):
    exif = Image.Exif()
    exif[IFD.Exif] = {Tag.ColorSpace: 0xFFFF, IFD.Interop: {Tag.InteropIndex: "R03"}}
    return saved(path, Image.new("RGB", (32, 32), VIVID), exif=exif.tobytes())


def with_codes(path, transfer=13):
    pixels = np.full((32, 32, 3), VIVID, np.uint8)
    return deep_png(path, chunk(b"cICP", bytes([12, transfer, 0, 1])), pixels=pixels)


@pytest.mark.parametrize(
    ("write", "linear", "within"),
    [
        (with_matrix, ADOBE_VIVID, 0.001),
        (with_exif_alone, ADOBE_VIVID, 0.001),
        (with_tables, ADOBE_VIVID, 0.005),
        (with_codes, P3_VIVID, 0.001),
        (lambda _: HEIC / "p3.heic", P3_VIVID, 0.008),
    ],
)
def test_a_colour_outside_srgb_is_measured_whole(tmp_path, write, linear, within):
    frame = load_exposure(open_imager("cpu"), read_image(write(tmp_path / "a.png")), PixelFormat())
    assert linear[0] < -0.1 and not frame.grid.clipped.any()
    assert frame.grid.mean[3, 3] == pytest.approx(linear, abs=within)
    corner = np.zeros(1, np.intp)
    assert read_subcells(frame, corner, corner)[0, 0] == pytest.approx(linear, abs=within)


def test_each_vivid_colour_of_a_print_is_graded(tmp_path):
    def stripes(second):
        pixels = np.where(np.arange(320)[:, None] // 20 % 2, (20, 190, 120), second)
        pixels = pixels + np.random.default_rng(0).normal(0, 1.5, (240, 320, 3))
        primaries = chunk(b"cICP", bytes([12, 13, 0, 1]))
        return read_image(
            deep_png(tmp_path / "a.png", primaries, pixels=pixels.round().astype("u1"))
        )

    fit = train_fabric(stripes((240, 20, 30)), surface=False)
    assert [colour.share > 0 for colour in fit.model.manifest.standard.pattern.colours] == [
        True
    ] * 2
    assert fit.inspector().inspect(stripes((240, 20, 10))).outcome == "reject"


def test_hdr_is_refused(tmp_path):
    with pytest.raises(InputError, match="HDR"):
        read_image(with_codes(tmp_path / "a.png", transfer=16))


CAPPED = """
import resource, sys
from edge.files.images import InputError, read_image
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 20_000_000,) * 2)
for name in sys.argv[1:]:
    try:
        read_image(name)
    except InputError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="caps a process's memory")
def test_a_want_of_memory_is_not_called_damage(tmp_path):
    paths = [tmp_path / name for name in ("a.jpg", "a.png", "16.png")]
    for path in paths:
        write_image(path, np.zeros((3000, 3000, 3), "u2" if path.stem == "16" else "u1"))
    done = subprocess.run([sys.executable, "-c", CAPPED, *paths], capture_output=True, text=True)
    assert done.stdout.count("not enough memory") == 3, done.stdout + done.stderr
