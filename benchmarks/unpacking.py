"""Unpacking a 5 MP frame, beside a plain copy of the unpacked one and the usual numpy way."""

import time

import numpy as np

from edge.cameras.pixel_formats import choose_transport

HEIGHT, WIDTH = 2048, 2448


def with_numpy(data):
    a, b, c = np.frombuffer(data, np.uint8).reshape(-1, 3).astype(np.uint16).T
    return np.stack([a | (b & 15) << 8, b >> 4 | c << 4], axis=1)


def median_ms(work, frames):
    times_s = []
    for frame in frames * 4:
        start_s = time.perf_counter()
        work(frame)
        times_s.append(time.perf_counter() - start_s)
    return 1e3 * np.median(times_s)


if __name__ == "__main__":
    frames = [np.random.default_rng(seed).bytes(HEIGHT * WIDTH * 2) for seed in range(12)]
    print(f"a copy of 10 MB: {median_ms(bytearray, frames):.2f} ms")
    frames = [frame[: HEIGHT * WIDTH * 3 // 2] for frame in frames]
    print(f"numpy, BayerRG12p: {median_ms(with_numpy, frames):.2f} ms")
    for name in ("BayerRG12p", "BayerRG12Packed", "BayerRG10p", "BayerRG10Packed"):
        unpack = choose_transport([name], None, name).pixels
        print(f"{name}: {median_ms(lambda data, f=unpack: f(data, HEIGHT, WIDTH), frames):.2f} ms")
