"""The fabric paper's per-pixel recipe, as the baseline for `benchmark`.

Demosaic, blur 5 x 5, convert every pixel to Lab and HSV in floating point, and take six means.
"""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

from edge.core.arrays import Array
from edge.imaging.frames import PixelFormat

Recipe = Callable[[Array], Array]

_RGB_TO_WHITE_SHARES = [
    [0.433953, 0.376219, 0.189828],
    [0.212671, 0.715160, 0.072169],
    [0.017758, 0.109477, 0.872766],
]


def in_opencv(pixel_format: PixelFormat) -> Recipe:
    """On all of OpenCV's threads, and reusing its buffers, as a tuned program would."""
    kept: dict[str, Any] = {}

    def features(pixels: Array) -> Array:
        scale = np.float32(1 / pixel_format.full_scale(pixels))
        if pixel_format.bayer:
            code = getattr(cv2, f"COLOR_Bayer{pixel_format.bayer}2RGB")
            pixels = kept["rgb"] = cv2.cvtColor(pixels, code, kept.get("rgb"))
        kept["blurred"] = cv2.GaussianBlur(pixels, (5, 5), 0, kept.get("blurred"))
        kept["unit"] = np.multiply(kept["blurred"], scale, out=kept.get("unit"), dtype=np.float32)
        means: list[float] = []
        for space in (cv2.COLOR_RGB2Lab, cv2.COLOR_RGB2HSV):
            kept["converted"] = cv2.cvtColor(kept["unit"], space, kept.get("converted"))
            means += cv2.mean(kept["converted"])[:3]
        return np.array(means)

    return features


def in_torch(pixel_format: PixelFormat, device: str = "cuda") -> Recipe:
    """The same in eager torch, from a frame in host memory to six numbers there."""
    import torch
    from torch.nn.functional import conv2d, pad

    def tensor(values: Any) -> Any:
        return torch.tensor(values, dtype=torch.float32, device=device)

    binomial = np.array([1, 4, 6, 4, 1]) / 16
    blur = tensor(np.outer(binomial, binomial)).expand(3, 1, 5, 5).contiguous()
    square, cross = (
        np.outer([1, 2, 1], [1, 2, 1]) / 4,
        np.array([[0, 1, 0], [1, 4, 1], [0, 1, 0]]) / 4,
    )
    bilinear = tensor(np.array([square, cross, square]))[:, None]
    order = pixel_format.bayer or "RGGB"
    sites = tensor([[site == colour for site in order] for colour in "RGB"]).view(3, 1, 2, 1, 2)
    to_xyz = tensor(_RGB_TO_WHITE_SHARES)

    def filtered(planes: Any, kernel: Any) -> Any:
        return conv2d(pad(planes[None], [kernel.shape[-1] // 2] * 4, "reflect"), kernel, groups=3)[
            0
        ]

    def features(pixels: Array) -> Array:
        frame = torch.from_numpy(pixels).to(device).float() / pixel_format.full_scale(pixels)
        if pixel_format.bayer:
            height, width = frame.shape
            sparse = frame.view(1, height // 2, 2, width // 2, 2) * sites
            rgb = filtered(sparse.view(3, height, width), bilinear)
        else:
            rgb = frame.permute(2, 0, 1)
        rgb = filtered(rgb, blur).reshape(3, -1)
        linear = torch.where(rgb > 0.04045, ((rgb + 0.055) / 1.055) ** 2.4, rgb / 12.92)
        xyz = to_xyz @ linear
        x, y, z = torch.where(xyz > 0.008856, xyz ** (1 / 3), 7.787 * xyz + 16 / 116)
        red, green, blue = rgb
        value = rgb.amax(0)
        spread = value - rgb.amin(0) + 1e-9
        sector = torch.where(value == green, 2 + (blue - red) / spread, 4 + (red - green) / spread)
        hue = 60 * (torch.where(value == red, (green - blue) / spread, sector) % 6)
        planes = (116 * y - 16, 500 * (x - y), 200 * (y - z), hue, spread / (value + 1e-9), value)
        return np.asarray(torch.stack([plane.mean() for plane in planes]).cpu().numpy())

    return features
