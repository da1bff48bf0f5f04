"""Calibrate from each real chart photograph: held-out error beside a plain 3x3's."""

import numpy as np

from benchmarks.common import DATA
from edge.calibration.chart import find_chart
from edge.calibration.fitting import Shots, calibrate
from edge.calibration.patches import linear_picture, patch_boxes, read_patches
from edge.colour.difference import ciede2000
from edge.colour.spaces import xyz_to_lab
from edge.colour.spectra import chart_reflectances, weights, white_of
from edge.core.errors import InputError
from edge.files.images import image_files, read_image
from edge.imaging.frames import Exposure, PixelFormat
from edge.imaging.imager import open_imager

FORMATS = {
    "bayer_raw16": PixelFormat(bayer="BGGR", encoding="linear"),
    "mindvision": PixelFormat(encoding="linear"),
}


def plain_error(pixels, form):
    boxes = patch_boxes(find_chart(linear_picture(pixels, form)), pixels.shape)
    seen, xyz = (
        read_patches(Exposure(pixels), form, boxes, open_imager()).mean,
        chart_reflectances() @ weights(),
    )
    predicted = [
        seen[patch] @ np.linalg.lstsq(seen[kept], xyz[kept], rcond=None)[0]
        for patch, kept in enumerate(~np.eye(len(seen), dtype=bool))
    ]
    return ciede2000(xyz_to_lab(xyz, white_of()), xyz_to_lab(predicted, white_of())).mean()


def main():
    for folder in sorted((DATA / "chart-photos").iterdir()):
        for path in image_files(folder):
            photo, form = read_image(path), FORMATS.get(folder.name, PixelFormat())
            try:
                ours = f"{calibrate(Shots({'D65': [photo]}), form).held_out_de00:.2f}"
            except InputError as error:
                ours = f"refused: {error}"
            print(f"{path.name:38} 3x3 {plain_error(photo.pixels, form):.2f}  ours {ours}")


if __name__ == "__main__":
    main()
