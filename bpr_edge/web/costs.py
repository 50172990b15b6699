"""The memory that a request may need, from its headers. Set from benchmarks/service_memory.py."""

from bpr_edge.evaluation.matlab import MAX_UNPACKED_BYTES
from bpr_edge.files.formats import FORMATS, settle
from bpr_edge.options import DetectOptions, OutputOptions
from bpr_edge.recognition.model_file import MAX_MODEL_BYTES

from .call import MODEL_FIELD, TRUTH_FIELD, Call
from .settings import MEGA

# Bytes a pixel, with room for 16-bit colour and for a picture that is full of edges.
MAP_BYTES, WHOLE_IMAGE_BYTES, REGION_BYTES = 16, 40, 112
REGION_FORMATS = ("regions", "labels")
# Models other than the default take more for each pixel, up to the size of their bands.
MODEL_BYTES, MOST_MODEL_BYTES = 32, 512 * MEGA
# Kernels keep rows around a band and round each row up, which is most of the cost of a very thin image.
SPARE_ROWS, SPARE_COLUMNS = 512, 64
DEFLATE_RATIO = 1032  # The most that it can compress.
MOST_UNPACKED = {MODEL_FIELD: MAX_MODEL_BYTES, TRUTH_FIELD: MAX_UNPACKED_BYTES}

_DEFAULT_MODEL = DetectOptions.model_fields["model"].default


def memory_needed(call: Call) -> int:
    pixels = max(
        max((height + SPARE_ROWS) * (width + SPARE_COLUMNS) for height, width in file.sizes)
        for file in call.images.values()
    )
    # Pages are worked on one at a time, but their results add up.
    need = pixels * _bytes_per_pixel(call) + 4 * call.image.pixel_count * (len(call.image) > 1)
    if MODEL_FIELD in call.uploads or (DetectOptions in call and call[DetectOptions].model != _DEFAULT_MODEL):
        need += min(pixels * MODEL_BYTES, MOST_MODEL_BYTES)
    for field in call.uploads.keys() - call.images.keys():
        need += 2 * min(call.uploads[field].length() * DEFLATE_RATIO, MOST_UNPACKED[field])
    return need


def _bytes_per_pixel(call: Call) -> int:
    if OutputOptions not in call:
        return WHOLE_IMAGE_BYTES
    name = str(settle(call[OutputOptions]).format)
    return (
        REGION_BYTES if name in REGION_FORMATS else MAP_BYTES if FORMATS[name].streams else WHOLE_IMAGE_BYTES
    )
