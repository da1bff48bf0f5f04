"""Aravis's own fake GigE camera, given a modern camera's features and the test's pictures."""

import ctypes
import socket
import threading

import numpy as np

from edge.cameras.aravis import Aravis
from edge.cameras.settings import CameraSettings

LIBRARY = ctypes.CDLL("libaravis-0.8.so.0")
LIBRARY.arv_buffer_get_data.restype = ctypes.c_void_p
FILL = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p, *3 * [ctypes.c_uint32])
BAYER_RG12 = 0x01100010
FORMATS = {"BayerRG12": BAYER_RG12, "Mono12p": 0x010C0047, "Mono12Packed": 0x010C0006}
AUTOMATIC = {"ExposureAuto": 0x500, "BalanceWhiteAuto": 0x504}
GAMMA, RATIOS, LUT = 0x508, 0x510, 0x520


def _register(name, address, index=""):
    return (
        f'<IntReg Name="{name}Register"><Address>{address}</Address>{index}<Length>4</Length>'
        "<AccessMode>RW</AccessMode><pPort>Device</pPort><Endianess>BigEndian</Endianess></IntReg>"
    )


def _entries(*names):
    return "".join(
        f'<EnumEntry Name="{n}"><Value>{v}</Value></EnumEntry>' for v, n in enumerate(names)
    )


def _hundredths(name, address, index=""):
    return (
        f'<Float Name="{name}"><pValue>{name}Converter</pValue></Float>'
        f'<Converter Name="{name}Converter"><FormulaTo>FROM * 100</FormulaTo>'
        f"<FormulaFrom>TO / 100</FormulaFrom><pValue>{name}Register</pValue></Converter>"
    ) + _register(name, address, index)


def description():
    """The stock XML, with more features. Line0 takes the register value of the software trigger,
    the only one that the fake obeys, so that a test can pulse it as the controller would."""
    xml = Aravis.FakeCamera.new("stock").get_genicam_xml()[0]
    xml = xml.replace('"Line0"', '"Unwired"').replace('Name="Software"', 'Name="Line0"')
    deep = "".join(
        f'<EnumEntry Name="{name}"><Value>{code}</Value></EnumEntry>'
        for name, code in FORMATS.items()
    )
    xml = xml.replace('<EnumEntry Name="Mono8"', deep + '<EnumEntry Name="Mono8"')
    added = [
        f'<Enumeration Name="{name}">{_entries("Off", "Continuous")}'
        f"<pValue>{name}Register</pValue></Enumeration>{_register(name, address)}"
        for name, address in AUTOMATIC.items()
    ]
    added += [
        _hundredths("Gamma", GAMMA),
        f'<Enumeration Name="BalanceRatioSelector">{_entries("Red", "Green", "Blue")}'
        '<pValue>Channel</pValue></Enumeration><Integer Name="Channel"><Value>0</Value></Integer>',
        _hundredths("BalanceRatio", RATIOS, '<pIndex Offset="4">Channel</pIndex>'),
        '<Boolean Name="LUTEnable"><pValue>LUTRegister</pValue></Boolean>' + _register("LUT", LUT),
    ]
    return xml.replace("</RegisterDescription>", "".join(added) + "</RegisterDescription>")


def _address(gobject):
    pointer = ctypes.pythonapi.PyCapsule_GetPointer
    pointer.restype, pointer.argtypes = ctypes.c_void_p, [ctypes.py_object, ctypes.c_char_p]
    return ctypes.c_void_p(pointer(gobject.__gpointer__, None))


class GigeRig:
    tolerance = 0

    def __init__(self, folder):
        # The fake listens on the broadcast address, and discovery sends to it.
        assert [name for _, name in socket.if_nameindex()] == ["lo"], "needs its own network"
        # The fake sends a frame in one burst, and the first must fit a socket's default buffer.
        self.settings = CameraSettings(device="127.0.0.1", width_px=320, height_px=64)
        self._xml = folder / "camera.xml"
        self._xml.write_text(description())
        self._picture, self._filled = b"", threading.Event()
        self._callback = FILL(self._fill)
        self.plug()

    def plug(self):
        self._server = Aravis.GvFakeCamera.new_full("127.0.0.1", "T1", str(self._xml))
        assert self._server.is_running()
        self.fake = self._server.get_fake_camera()
        self.fake.set_trigger_frequency(200)
        LIBRARY.arv_fake_camera_set_fill_pattern(_address(self.fake), self._callback, None, None)
        unlocked = {GAMMA: 45, RATIOS: 170, RATIOS + 4: 100, RATIOS + 8: 210, LUT: 1}
        for address, value in {**dict.fromkeys(AUTOMATIC.values(), 1), **unlocked}.items():
            self.fake.write_register(address, value)
        self.fake.write_register(Aravis.FAKE_CAMERA_REGISTER_PIXEL_FORMAT, BAYER_RG12)
        self.fake.write_register(0xD04, 8000)  # The stream's packet size

    def unplug(self):
        self._server = self.fake = None

    close = unplug

    def picture(self, seed):
        return np.random.default_rng(seed).integers(0, 4096, (64, 320), dtype=np.uint16)

    def pulse(self, pixels):
        self._picture = pixels.tobytes()
        self._filled.clear()
        self.fake.write_register(Aravis.FAKE_CAMERA_REGISTER_TRIGGER_SOFTWARE, 1)

    def show(self, pixels):
        self.pulse(pixels)
        assert self._filled.wait(10)

    def freeze(self):
        self.show(self.picture(0))
        self.show(self.picture(0))

    def damage(self, damaged):
        self._server.set_property("gvsp-lost-ratio", 0.5 if damaged else 0.0)

    def stick_exposure(self):
        xml = self._xml.read_text().replace("<FormulaTo>FROM</", "<FormulaTo>5000</")
        self._xml.write_text(xml)
        self.unplug()
        self.plug()

    def _fill(self, buffer, *_):
        size = ctypes.c_size_t()
        data = LIBRARY.arv_buffer_get_data(ctypes.c_void_p(buffer), ctypes.byref(size))
        ctypes.memmove(data, self._picture, len(self._picture))
        self._filled.set()
