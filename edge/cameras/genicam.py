"""GigE Vision and USB3 Vision cameras, through Aravis."""

import threading
import time
import traceback
from contextlib import suppress
from typing import Any

from edge.cameras.aravis import Aravis, AravisError
from edge.cameras.camera import CameraError, CameraLost, CameraRefused, Frame, LockedSettings
from edge.cameras.counting import ArrivalClock, FrameCounter
from edge.cameras.genicam_features import lock
from edge.cameras.genicam_timing import least_gap_ms, transfer_ms
from edge.cameras.settings import CameraSettings

BUFFERS = 4  # A part under three lamps, and the next frame
SOCKET_BUFFER_BYTES = 32 << 20  # The kernel cuts this down to net.core.rmem_max.
QUIET_S = 1.0
CLOSE_S = 1.0


class GenicamCamera:
    """A silent camera is asked whether it is there; if it is not, that read takes some 5 s."""

    def __init__(self, settings: CameraSettings) -> None:
        self.triggered = settings.triggered
        self._counter, self._clock = FrameCounter(), ArrivalClock()
        self._stream: Any = None
        self._camera: Any = _connect(settings.device)
        try:
            self.locked: LockedSettings
            self.locked, self._transport = lock(self._camera, settings)
            self.pixel_format = self._transport.pixel_format(settings.encoding or "linear")
            self._transport.pixels(bytes(12), 2, 2)  # The first frame must not wait for a compiler.
            self._start()
            self._time_frames(settings)
        except (AravisError, CameraError) as error:
            traceback.clear_frames(error.__traceback__)  # They would keep the camera held.
            self.close()
            raise error if isinstance(error, CameraError) else _not_set_up(error) from None
        self._heard_s = time.monotonic()

    def read(self, timeout_s: float) -> Frame | None:
        deadline_s = time.monotonic() + timeout_s
        while True:
            self._clock.check()
            wait_us = max(1, round(1e6 * (deadline_s - time.monotonic())))
            buffer = self._stream.timeout_pop_buffer(wait_us)
            if buffer is None:
                self._check_present()
                return None
            self._heard_s = time.monotonic()
            try:
                if frame := self._frame(buffer):
                    return frame
            finally:
                self._stream.push_buffer(buffer)

    def close(self) -> None:
        if self._camera is not None:
            # Each farewell to an unplugged camera takes seconds to time out, so they go aside.
            handles, self._camera, self._stream = [self._camera, self._stream], None, None
            releasing = threading.Thread(target=_release, args=(handles,), daemon=True)
            releasing.start()
            releasing.join(CLOSE_S)

    def _time_frames(self, settings: CameraSettings) -> None:
        camera = self._camera
        sending_ms = transfer_ms(camera.get_device(), camera.get_payload(), camera.is_gv_device())
        self._transfer_ns = round(1e6 * sending_ms)
        if self.triggered:
            self.least_gap_ms = least_gap_ms(camera.get_device(), sending_ms, settings.exposure_us)
            return
        period_ms = max(1e3 / camera.get_frame_rate(), sending_ms)
        self.least_gap_ms = settings.free_running_gap_ms(period_ms)
        # The exposure, and one frame's time in which the sensor is read out
        self._window_ns = round(1e3 * camera.get_exposure_time() + 1e6 * period_ms)

    def _start(self) -> None:
        camera = self._camera
        if camera.is_uv_device():  # Aravis 0.8.20 would take the slow, synchronous way.
            camera.uv_set_usb_mode(Aravis.UvUsbMode.ASYNC)
        if camera.is_gv_device():
            # Packet sockets would need CAP_NET_RAW, which the service does not have.
            camera.gv_set_stream_options(Aravis.GvStreamOption.PACKET_SOCKET_DISABLED)
            camera.gv_auto_packet_size()
        self._stream = camera.create_stream(None, None)
        if camera.is_gv_device():
            self._stream.set_property("socket-buffer", Aravis.GvStreamSocketBuffer.FIXED)
            self._stream.set_property("socket-buffer-size", SOCKET_BUFFER_BYTES)
        for _ in range(BUFFERS):
            self._stream.push_buffer(Aravis.Buffer.new_allocate(camera.get_payload()))
        camera.start_acquisition()

    def _frame(self, buffer: Any) -> Frame | None:
        if buffer.get_status() != Aravis.BufferStatus.SUCCESS:
            return None
        counter = self._counter.count(buffer.get_frame_id())
        if counter is None:
            raise CameraLost("the camera started counting frames again; check its power")
        began_ns = self._clock.monotonic_ns(buffer.get_system_timestamp())  # At its first packet
        if began_ns is None:
            return None
        host_ns = min(began_ns + self._transfer_ns, time.monotonic_ns())
        # The data is a copy, so the buffer can go back to the stream.
        pixels = self._transport.pixels(
            buffer.get_data(), buffer.get_image_height(), buffer.get_image_width()
        )
        after_ns = None if self.triggered else began_ns - self._window_ns
        # Aravis puts the host's time in the place of a camera's that is missing.
        own_clock = buffer.get_timestamp() != buffer.get_system_timestamp()
        camera_ns = buffer.get_timestamp() if own_clock else None
        return Frame(pixels, counter, host_ns, after_ns, camera_ns, host_ns - began_ns)

    def _check_present(self) -> None:
        if time.monotonic() - self._heard_s < QUIET_S:
            return
        try:
            self._camera.get_exposure_time()
        except AravisError:
            raise CameraLost("the camera stopped answering; check its cable and power") from None
        if self._camera.is_gv_device() and not self._camera.get_device().is_controller():
            raise CameraLost("the camera restarted or dropped its link; check its cable and power")
        self._heard_s = time.monotonic()


def _connect(device: str) -> Any:
    try:
        camera = Aravis.Camera.new(device or _only_camera())
    except AravisError as error:
        raise CameraLost(
            f"the camera {device} cannot be opened ({error.message}); "
            "check its cable, power and address"
        ) from None
    if camera.is_gv_device() and not camera.get_device().is_controller():
        del camera
        raise CameraLost("another program holds the camera; close it, or stop the other station")
    return camera


def _only_camera() -> str:
    Aravis.update_device_list()
    names = [Aravis.get_device_id(index) for index in range(Aravis.get_n_devices())]
    if not names:
        raise CameraLost("no GenICam camera was found; check its cable, power and address")
    if len(names) > 1:
        raise CameraRefused(f"several cameras answer; set device to one of: {', '.join(names)}")
    return str(names[0])


def _not_set_up(error: Any) -> CameraLost:
    return CameraLost(f"the camera could not be set up ({error.message}); cycle its power")


def _release(handles: list[Any]) -> None:
    with suppress(AravisError):
        handles[0].stop_acquisition()
    handles.clear()  # Aravis gives up the camera with the last reference.
