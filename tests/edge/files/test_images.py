import io
import struct
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms, ImageOps
from PIL.ExifTags import IFD
from PIL.ExifTags import Base as Tag

from edge.core.errors import InputError
from edge.files.images import (
    encode_image,
    image_files,
    read_image,
    read_sample,
    write_image,
    write_sample,
)
from edge.imaging.frames import Exposure

RGB = np.random.default_rng(0).integers(60, 200, (24, 40, 3), dtype=np.uint8)
DEEP = np.random.default_rng(1).integers(15000, 50000, (24, 40, 3), dtype=np.uint16)
SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
ADOBE_PRIMARIES = [
    (0.60974, 0.31111, 0.01947),
    (0.20528, 0.62567, 0.06087),
    (0.14919, 0.06322, 0.74457),
]


def fixed(*values):
    return struct.pack(f">{len(values)}i", *(round(value * 65536) for value in values))


def gamma(exponent):
    return b"curv" + struct.pack(">IIH2x", 0, 1, round(exponent * 256))


def parametric(kind, *values):
    return b"para" + struct.pack(">IH2x", 0, kind) + fixed(*values)


def icc(tags, space=b"RGB ", connection=b"XYZ "):
    start, table, body = 132 + 12 * len(tags), b"", b""
    for name, data in tags.items():
        table += struct.pack(">4sII", name, start + len(body), len(data))
        body += data
    header = struct.pack(">I", start + len(body)) + SRGB[4:16] + space + connection + SRGB[24:128]
    return header + struct.pack(">I", len(tags)) + table + body


def wide_profile(curve):
    tags = {b"wtpt": b"XYZ \0\0\0\0" + fixed(0.9642, 1, 0.8249)}
    for letter, primary in zip((b"r", b"g", b"b"), ADOBE_PRIMARIES, strict=True):
        tags |= {letter + b"XYZ": b"XYZ \0\0\0\0" + fixed(*primary), letter + b"TRC": curve}
    return icc(tags)


def little_cms(image, profile):
    source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
    return np.array(
        ImageCms.profileToProfile(image, source, ImageCms.createProfile("sRGB"), 1, "RGB")
    )


def chunk(name, data):
    return struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))


def deep_png(path, *chunks, pixels=DEEP):
    data = encode_image(pixels)
    path.write_bytes(data[:33] + b"".join(chunks) + data[33:])
    return path


def deep_tiff(path, **more):
    """A plain 16-bit RGB TIFF, written by hand so that it can carry any tag."""
    tags = {256: 40, 257: 24, 258: 16, 259: 1, 262: 2, 273: 512, 277: 3, 278: 24, 279: DEEP.nbytes}
    tags |= {Tag[name]: value for name, value in more.items()}
    entries = b"".join(struct.pack("<HHIH2x", tag, 3, 1, tags[tag]) for tag in sorted(tags))
    header = b"II*\0" + struct.pack("<IH", 8, len(tags)) + entries
    path.write_bytes(header.ljust(512, b"\0") + DEEP.astype("<u2").tobytes())
    return path


def saved(path, image=None, **options):
    (image or Image.fromarray(RGB)).save(path, **options)
    return path


@pytest.mark.parametrize("name", ["a.png", "a.TIF", "a.Bmp", "Vişne 石.webp"])
def test_lossless_formats_give_the_same_pixels(tmp_path, name):
    exposure = read_image(saved(tmp_path / name, lossless=True))
    assert np.array_equal(exposure.pixels, RGB)
    assert exposure.pixels.flags.c_contiguous and exposure.pixels.flags.writeable
    assert exposure.exif_exposure is None


@pytest.mark.parametrize("shape", [(301, 500, 3), (301, 500), (1, 1, 3)])
def test_any_size_is_read_whole(tmp_path, shape):
    pixels = np.random.default_rng(2).integers(0, 256, shape, dtype=np.uint8)
    write_image(tmp_path / "a.bmp", pixels)
    assert np.array_equal(read_image(tmp_path / "a.bmp").pixels, pixels)


def test_jpeg_is_in_rgb_order(tmp_path):
    path = saved(tmp_path / "a.JPG", Image.new("RGB", (16, 16), (200, 90, 30)))
    assert read_image(path).pixels[8, 8] == pytest.approx([200, 90, 30], abs=2)


@pytest.mark.parametrize("suffix", [".png", ".tiff"])
@pytest.mark.parametrize("pixels", [DEEP, DEEP[..., 0], np.dstack([DEEP, DEEP[..., 0]])])
def test_sixteen_bits_are_kept(tmp_path, suffix, pixels):
    write_image(tmp_path / f"ş{suffix}", pixels)
    read = read_image(tmp_path / f"ş{suffix}").pixels
    assert read.dtype == np.uint16 and np.array_equal(read, pixels)


def test_big_endian_grey_is_made_native(tmp_path):
    image = Image.frombytes("I;16B", (40, 24), DEEP[..., 0].astype(">u2").tobytes())
    read = read_image(saved(tmp_path / "a.tif", image)).pixels
    assert read.dtype == np.uint16 and np.array_equal(read, DEEP[..., 0])


def test_alpha_is_kept_only_where_something_is_transparent(tmp_path):
    rgba = np.dstack([RGB, np.full(RGB.shape[:2], 255, np.uint8)])
    assert np.array_equal(read_image(saved(tmp_path / "a.png", Image.fromarray(rgba))).pixels, RGB)
    rgba[:5, :, 3] = 0
    assert np.array_equal(read_image(saved(tmp_path / "a.png", Image.fromarray(rgba))).pixels, rgba)


def test_palette_with_a_transparent_entry(tmp_path):
    image = Image.fromarray(RGB).quantize(16)
    assert np.array_equal(read_image(saved(tmp_path / "a.png", image)).pixels, image.convert("RGB"))
    pixels = read_image(saved(tmp_path / "b.png", image, transparency=3)).pixels
    assert np.array_equal(pixels[..., 3] == 0, np.array(image) == 3)


@pytest.mark.parametrize("name", ["a.tif", "a.jpg"])
def test_cmyk_without_a_profile(tmp_path, name):
    image = Image.new("RGB", (16, 16), (200, 90, 30)).convert("CMYK")
    pixels = read_image(saved(tmp_path / name, image)).pixels
    assert pixels[8, 8] == pytest.approx([200, 90, 30], abs=2)


def test_cmyk_through_its_profile(tmp_path):
    corners = np.indices((2, 2, 2, 2)).reshape(4, -1).T
    lab = np.array([65280, 32768, 32768]) + corners @ [
        (-9000, -8000, -9000), (-12000, 16000, 0), (-3000, 0, 18000), (-35000, 0, 0),
    ]  # fmt: skip
    ramp = struct.pack(">HH", 0, 65535)
    table = b"mft2" + struct.pack(">I4B", 0, 4, 3, 2, 0) + fixed(*np.eye(3).ravel())
    table += struct.pack(">HH", 2, 2) + ramp * 4 + lab.astype(">u2").tobytes() + ramp * 3
    profile = icc({b"A2B0": table}, b"CMYK", b"Lab ")
    image = Image.new("CMYK", (8, 8), (30, 160, 90, 20))
    pixels = read_image(saved(tmp_path / "a.tif", image, icc_profile=profile)).pixels
    assert np.array_equal(pixels, little_cms(image, profile))
    assert np.abs(pixels - np.array(image.convert("RGB"), int)).max() > 10


@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_rotation(tmp_path, orientation):
    exif = Image.Exif()
    exif[Tag.Orientation] = orientation

    def upright(plane):
        image = Image.fromarray(plane)
        image.info["exif"] = exif.tobytes()
        return np.array(ImageOps.exif_transpose(image))

    for name in ("a.png", "a.tif", "a.webp"):
        path = saved(tmp_path / name, exif=exif, lossless=True)
        assert np.array_equal(read_image(path).pixels, upright(RGB)), name
    jpeg = saved(tmp_path / "a.jpg", exif=exif)
    assert np.array_equal(read_image(jpeg).pixels, ImageOps.exif_transpose(Image.open(jpeg)))
    deep = np.dstack([upright(DEEP[..., channel]) for channel in range(3)])
    for path in (
        deep_png(tmp_path / "b.png", chunk(b"eXIf", exif.tobytes()[6:])),
        deep_tiff(tmp_path / "b.tif", Orientation=orientation),
    ):
        assert np.array_equal(read_image(path).pixels, deep), path


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif", "a.webp"])
def test_exif_exposure_in_words(tmp_path, name):
    exif = Image.Exif()
    exif[IFD.Exif] = {Tag.ExposureTime: 1 / 125, Tag.FNumber: 5.6, Tag.ISOSpeedRatings: 200}
    path = saved(tmp_path / name, exif=exif.tobytes())
    assert read_image(path).exif_exposure == "1/125 s, f/5.6, ISO 200"


@pytest.mark.parametrize(
    "curve",
    [
        gamma(2.2),
        b"curv" + struct.pack(">II", 0, 0),
        b"curv" + struct.pack(">II4H", 0, 4, 0, 9000, 30000, 65535),
        parametric(0, 1.8),
        parametric(1, 2.0, 1.1, -0.1),
        parametric(2, 2.0, 1.0, -0.1, 0.1),
        parametric(3, 2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045),
        parametric(4, 2.0, 0.9, 0.0, 0.3, 0.4, 0.01, 0.02),
    ],
)
def test_a_profile_agrees_with_little_cms_in_sixteen_bits(tmp_path, curve):
    profile, image = wide_profile(curve), Image.fromarray(RGB // 2 + 50)
    pixels = read_image(saved(tmp_path / "a.png", image, icc_profile=profile)).pixels
    assert pixels.dtype == np.uint16 and (pixels % 257).any()
    expected = little_cms(image, profile)
    assert np.abs(pixels / 257 - expected)[expected > 30].max() < 0.8


def test_a_profile_keeps_steps_finer_than_eight_bits(tmp_path):
    ramp = np.repeat(np.arange(30000, 30240, 10, dtype=np.uint16), 3).reshape(1, -1, 3)
    profile = chunk(b"iCCP", b"wide\0\0" + zlib.compress(wide_profile(gamma(1.8))))
    pixels = read_image(deep_png(tmp_path / "a.png", profile, pixels=ramp)).pixels
    assert (np.diff(pixels[0, :, 1].astype(int)) > 0).all()


def test_an_srgb_profile_changes_nothing(tmp_path):
    assert np.array_equal(read_image(saved(tmp_path / "a.png", icc_profile=SRGB)).pixels, RGB)


def test_colours_outside_srgb_are_kept_beside_the_clipped_pixels(tmp_path):
    image, profile = Image.new("RGB", (8, 8), (0, 200, 150)), wide_profile(gamma(2.2))
    image.paste((120, 110, 100), (0, 0, 8, 6))
    assert read_image(saved(tmp_path / "a.png", image, icc_profile=profile)).wide
    pixels = read_image(saved(tmp_path / "a.png", image, icc_profile=profile)).pixels
    assert pixels / 257 == pytest.approx(little_cms(image, profile), abs=1)


def test_a_profile_keeps_transparency(tmp_path):
    image = Image.fromarray(np.dstack([RGB // 2 + 50, RGB[..., 0]]))
    path = saved(tmp_path / "a.png", image, icc_profile=wide_profile(gamma(2.2)))
    assert np.array_equal(read_image(path).pixels[..., 3] / 257, RGB[..., 0])


def test_a_damaged_profile_is_named(tmp_path):
    with pytest.raises(InputError, match=r"a\.png has a colour profile"):
        read_image(saved(tmp_path / "a.png", icc_profile=SRGB[:200]))


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.tif", "a.bmp", "a.webp", "16.png", "16.tif"])
@given(share=st.floats(0, 0.95))
def test_a_truncated_file_is_named(tmp_path_factory, name, share):
    path = tmp_path_factory.getbasetemp() / name
    data = encode_image(DEEP if name.startswith("16") else RGB, path.suffix)
    path.write_bytes(data[: int(len(data) * share)])
    with pytest.raises(InputError, match=f"{name} is truncated"):
        read_image(path)


def test_no_library_prints_over_the_message(tmp_path, capfd):
    for path in (deep_png(tmp_path / "a.png"), deep_tiff(tmp_path / "a.tif")):
        path.write_bytes(path.read_bytes()[:3000])
        with pytest.raises(InputError):
            read_image(path)
    read_image(deep_tiff(tmp_path / "b.tif", ImageResources=0, ExposureIndex=1))
    assert capfd.readouterr().err == ""


def test_too_many_pixels_are_refused_from_the_header(tmp_path):
    data = encode_image(RGB)
    header = chunk(b"IHDR", struct.pack(">II5B", 40000, 30000, 8, 2, 0, 0, 0))
    (tmp_path / "huge.png").write_bytes(data[:8] + header + data[33:])
    with pytest.raises(InputError, match=r"huge\.png has 40000 x 30000 .* 120 megapixels"):
        read_image(tmp_path / "huge.png")


def test_unusable_files_are_named(tmp_path):
    with pytest.raises(InputError, match=r"gone\.png: No such file"):
        read_image(tmp_path / "gone.png")
    with pytest.raises(InputError, match="32-bit"):
        read_image(saved(tmp_path / "a.tif", Image.new("F", (4, 4))))


def test_a_listing_skips_what_systems_leave(tmp_path):
    for name in ("b.JPG", "a.png", "Thumbs.db", ".DS_Store", "._a.png", "notes.txt"):
        (tmp_path / name).touch()
    (tmp_path / "folder.png").mkdir()
    assert [path.name for path in image_files(tmp_path)] == ["a.png", "b.JPG"]


def test_a_sample_keeps_its_lamps_and_belt_positions(tmp_path):
    frames = {"D65": Exposure(DEEP[..., 0], 100.0), "A": Exposure(DEEP[..., 1], 104.5)}
    folder = write_sample(tmp_path / "part.1", frames)
    (folder / "A.png").rename(folder / "a.PNG")
    sample = read_sample(folder)
    assert {lamp: frame.position_mm for lamp, frame in sample.items()} == {"D65": 100, "A": 104.5}
    assert np.array_equal(sample["A"].pixels, DEEP[..., 1])
    assert np.array_equal(read_sample(write_sample(tmp_path / "part.2", RGB)).pixels, RGB)


def test_an_unclear_sample_folder_is_refused(tmp_path):
    saved(tmp_path / "photo.png")
    with pytest.raises(InputError, match="no image named after a lamp"):
        read_sample(tmp_path)
    saved(tmp_path / "D65.png"), saved(tmp_path / "D65.jpg")
    with pytest.raises(InputError, match="both for lamp D65"):
        read_sample(tmp_path)
