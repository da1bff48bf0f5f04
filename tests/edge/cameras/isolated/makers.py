"""Locking and timing, on Aravis's fake device with descriptions shaped as each maker's are."""

from dataclasses import dataclass

import pytest

from edge.cameras.aravis import Aravis
from edge.cameras.camera import CameraRefused, difference
from edge.cameras.genicam_features import lock, read
from edge.cameras.genicam_timing import least_gap_ms, transfer_ms
from edge.cameras.settings import CameraSettings

PIXELS = 2448 * 2048
AUTOMATIC = ["Continuous", "Off"]  # A list is an enumeration, which begins at its first entry.


@dataclass
class Unimplemented:
    """In the family's file, and not in this model."""

    value: object


@dataclass
class ByChannel:
    values: dict


@dataclass
class Text:
    text: str


def node(name, value, extra=""):
    if isinstance(value, Unimplemented):
        return node(name, value.value, "<pIsImplemented>No</pIsImplemented>")
    if isinstance(value, Text):
        return f'<String Name="{name}"><Value>{value.text}</Value></String>'
    if isinstance(value, ByChannel):
        kind = "Float" if isinstance(value.values["Red"], float) else "Integer"
        own = "".join(node(name + channel, each) for channel, each in value.values.items())
        indexed = "".join(
            f'<pValueIndexed Index="{at}">{name}{channel}</pValueIndexed>'
            for at, channel in enumerate(value.values)
        )
        return node("BalanceRatioSelector", list(value.values)) + (
            f'{own}<{kind} Name="{name}"><pIndex>BalanceRatioSelectorValue</pIndex>{indexed}'
            f"<pValueDefault>{name}Red</pValueDefault></{kind}>"
        )
    if isinstance(value, list | bool):
        entries = "".join(
            f'<EnumEntry Name="{each}"><Value>{at}</Value></EnumEntry>'
            for at, each in enumerate(value if isinstance(value, list) else ())
        )
        kind = "Enumeration" if entries else "Boolean"
        stored = node(f"{name}Value", int(value is True))
        return (
            f'{stored}<{kind} Name="{name}">{extra}{entries}<pValue>{name}Value</pValue></{kind}>'
        )
    kind = "Float" if isinstance(value, float) else "Integer"
    return f'<{kind} Name="{name}">{extra}<Value>{value}</Value><Min>0</Min></{kind}>'


STANDARD = {
    "No": 0, "Width": 2448, "Height": 2048, "DeviceModelName": Text("5 MP"),
    "AcquisitionMode": ["SingleFrame", "Continuous"], "ExposureAuto": AUTOMATIC,
    "GainAuto": AUTOMATIC, "BalanceWhiteAuto": AUTOMATIC, "TriggerSelector": ["FrameStart"],
    "TriggerMode": ["Off", "On"], "TriggerActivation": ["FallingEdge", "RisingEdge"],
}  # fmt: skip
MODERN = {"ExposureTime": 5000.0, "Gain": 6.0, "TriggerSource": ["Software", "Line0", "Line2"]}
GIGE = {"GevSCPSPacketSize": 9000, "GevSCPD": 0}
FLOAT_RATIOS = ByChannel({"Red": 1.7, "Green": 1.0, "Blue": 2.1})
MAKERS = {
    "Basler ace": {
        "DeviceVendorName": Text("Basler"), **GIGE, "GevLinkSpeed": 1000,
        "PixelFormat": ["BayerBG8", "Mono8", "BayerBG12", "BayerBG12Packed", "YUV422Packed"],
        "ExposureTime": Unimplemented(0.0), "ExposureTimeAbs": 5000.0, "Gain": Unimplemented(0.0),
        "GainRaw": 51, "GammaEnable": True, "Gamma": 0.7, "BlackLevelAuto": Unimplemented(["Once"]),
        "TestImageSelector": ["Testimage1", "Off"], "LightSourceSelector": ["Daylight", "Off"],
        "BalanceRatioAbs": FLOAT_RATIOS, "TriggerSource": ["Software", "Line1"],
        "ResultingFrameRateAbs": 17.0, "AcquisitionFrameRateEnable": True,
    },
    "Basler ace 2": {
        "DeviceVendorName": Text("Basler"), **MODERN, "Gamma": 1.0, "BalanceRatio": FLOAT_RATIOS,
        "PixelFormat": ["BayerRG8", "RGB8", "BayerRG12", "BayerRG12p", "BayerRG10p"],
        "BslColorSpace": ["sRgb", "Off"], "BslColorSpaceMode": Unimplemented(["sRGB"]),
        "BslLightSourcePreset": ["Daylight5000K", "Off"], "GammaEnable": Unimplemented(True),
        "DeviceLinkSpeed": 500_000_000, "DeviceLinkThroughputLimit": 200_000_000,
        "DeviceLinkThroughputLimitMode": ["On", "Off"], "AcquisitionFrameRateEnable": False,
    },
    "FLIR Blackfly S": {
        "DeviceVendorName": Text("FLIR"), **MODERN, **GIGE, "DeviceLinkSpeed": 125_000_000,
        "PixelFormat": ["BayerRG8", "BayerRG16", "BayerRG12p", "BayerRG12Packed", "BayerRG10p"],
        "GammaEnable": True, "Gamma": 0.8, "AdcBitDepth": ["Bit10", "Bit12"], "IspEnable": True,
        "BalanceRatio": ByChannel({"Red": 1.5, "Blue": 2.4}), "TriggerOverlap": ["Off", "ReadOut"],
        "DeviceLinkThroughputLimit": 125_000_000, "AcquisitionResultingFrameRate": 16.5,
    },
    "Point Grey Blackfly": {
        "DeviceVendorName": Text("Point Grey Research"), **MODERN, "GevSCPSPacketSize": 1400,
        "PixelFormat": ["BayerRG8", "BayerRG16", "BayerRG12Packed"], "GevSCPD": 400,
        "GevTimestampTickFrequency": 125_000_000, "GammaEnabled": True, "Gamma": 1.25,
        "LUTEnable": Unimplemented(True), "OnBoardColorProcessEnabled": True,
        "AcquisitionFrameRateEnabled": True,
    },
    "Hikrobot": {
        "DeviceVendorName": Text("Hikrobot"), **MODERN, **GIGE, "DeviceLinkSpeed": 1000,
        "PixelFormat": ["BayerRG8", "BayerRG10", "BayerRG12", "BayerRG12Packed", "RGB8Packed"],
        "BalanceRatio": ByChannel({"Red": 1420, "Green": 1100, "Blue": 1980}), "GammaEnable": False,
        "ADCBitDepth": ["Bits_8", "Bits_12"], "ResultingFrameRate": 16.2,
    },
    "Daheng": {
        "DeviceVendorName": Text("Daheng Imaging"), **MODERN, **GIGE, "GevLinkSpeed": 100,
        "PixelFormat": ["BayerRG8", "BayerRG10"], "BalanceRatio": FLOAT_RATIOS, "GammaEnable": True,
        "SharpnessMode": ["On", "Off"], "AcquisitionFrameRateMode": ["On", "Off"],
        "CurrentAcquisitionFrameRate": 11.0,
    },
}  # fmt: skip


@pytest.fixture
def open_fake(tmp_path):
    def opened(maker, **changes):
        nodes = "".join(node(*each) for each in (STANDARD | MAKERS[maker] | changes).items())
        (tmp_path / "camera.xml").write_text(
            '<RegisterDescription ModelName="m" VendorName="v" SchemaMajorVersion="1" '
            f'SchemaMinorVersion="1" SchemaSubMinorVersion="0">{nodes}'
            '<Port Name="Device"/></RegisterDescription>'
        )
        Aravis.set_fake_camera_genicam_filename(str(tmp_path / "camera.xml"))
        return Aravis.Camera.new_with_device(Aravis.FakeDevice.new("1"))

    return opened


@pytest.mark.parametrize(
    ("maker", "gap_ms", "expected"),
    [
        ("Basler ace", 62.5, {"PixelFormat": "BayerBG12Packed", "ExposureTimeAbs": 2000,
            "GainRaw": 0, "GammaEnable": 0, "TestImageSelector": "Off", "TriggerSource": "Line1",
            "BalanceRatioAbsBlue": 1, "AcquisitionFrameRateEnable": 0}),
        ("Basler ace 2", 38.7, {"PixelFormat": "BayerRG12p", "BslColorSpace": "Off", "Gain": 0}),
        ("FLIR Blackfly S", 62.5, {"PixelFormat": "BayerRG12p", "AdcBitDepth": "Bit12",
            "IspEnable": 0, "TriggerOverlap": "ReadOut", "BalanceRatioBlue": 1}),
        ("Point Grey Blackfly", 83.5, {"PixelFormat": "BayerRG12Packed", "GammaEnabled": 0,
            "OnBoardColorProcessEnabled": 0, "AcquisitionFrameRateEnabled": 0}),
        ("Hikrobot", 63.6, {"BalanceRatioRed": 1024, "BalanceRatioGreen": 1024,
            "ADCBitDepth": "Bits_12"}),
        ("Daheng", 833, {"PixelFormat": "BayerRG10", "SharpnessMode": "Off",
            "AcquisitionFrameRateMode": "Off"}),
    ],
)  # fmt: skip
def test_each_makers_genicam_camera_is_locked_and_timed(open_fake, maker, gap_ms, expected):
    camera = open_fake(maker)
    device, (_, transport) = camera.get_device(), lock(camera, CameraSettings())
    expected |= {"ExposureAuto": "Off", "TriggerMode": "On", "TriggerActivation": "RisingEdge"}
    assert {name: read(device, name) for name in expected} == expected
    payload_bytes = PIXELS * (12 if transport.sent.packing else 16) // 8
    sending_ms = transfer_ms(device, payload_bytes, "GevSCPD" in MAKERS[maker])
    assert least_gap_ms(device, sending_ms, 2000) == pytest.approx(gap_ms, rel=0.002)


@pytest.mark.parametrize(
    ("maker", "unpacked"),
    [("Basler ace", "BayerBG12"), ("FLIR Blackfly S", "BayerRG16"), ("Hikrobot", "BayerRG12")],
)
def test_a_calibration_from_unpacked_genicam_frames_holds_for_packed(open_fake, maker, unpacked):
    before, first = lock(open_fake(maker), CameraSettings(pixel_format=unpacked))
    after, second = lock(open_fake(maker), CameraSettings())
    assert second.sent.packing and not first.sent.packing and difference(before, after) is None
    assert first.pixel_format("linear") == second.pixel_format("linear")


def test_whole_ratios_of_another_genicam_maker_follow_its_green(open_fake):
    camera = open_fake("Hikrobot", DeviceVendorName=Text("Other"))
    assert lock(camera, CameraSettings())[0]["BalanceRatioBlue"] == 1100


def test_what_a_genicam_camera_would_spoil_is_refused(open_fake):
    with pytest.raises(CameraRefused, match="BslColorSpace is sRgb"):
        lock(open_fake("Basler ace 2", BslColorSpace=["sRgb"]), CameraSettings())
    with pytest.raises(CameraRefused, match="choose from BayerRG8, BayerRG12Packed"):
        lock(open_fake("Point Grey Blackfly"), CameraSettings(pixel_format="BayerRG16"))
