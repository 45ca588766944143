"""Image files and labelled sets, to and from one model with one box convention."""

from yesbox.formats.coco import write_coco
from yesbox.formats.dataset import Annotation, Dataset, LabelledImage, Note, Summary
from yesbox.formats.finding import FoundImages, find_images
from yesbox.formats.reading import NoLabels, read_dataset
from yesbox.formats.sources import Paths, SourceFile
from yesbox.formats.writing import EXPORT_FORMATS, ExportSummary, write_dataset

__all__ = [
    "EXPORT_FORMATS",
    "Annotation",
    "Dataset",
    "ExportSummary",
    "FoundImages",
    "LabelledImage",
    "NoLabels",
    "Note",
    "Paths",
    "SourceFile",
    "Summary",
    "find_images",
    "read_dataset",
    "write_coco",
    "write_dataset",
]
