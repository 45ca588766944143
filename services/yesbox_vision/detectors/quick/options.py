"""The settings of `quick`."""

from yesbox_vision.detectors import DetectorOptions


class Options(DetectorOptions):
    pass
