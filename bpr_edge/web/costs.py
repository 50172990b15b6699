"""The memory that a request may need, from its headers. Set from benchmarks/service_memory.py."""

from bpr_edge.evaluation.matlab import MAX_UNPACKED_BYTES
from bpr_edge.evaluation.room import TRAINING_BYTES
from bpr_edge.files.formats import FORMATS
from bpr_edge.files.limits import WHOLE_IMAGE_BYTES, model_bytes
from bpr_edge.options import DetectOptions, OutputOptions
from bpr_edge.recognition.model_file import MAX_MODEL_BYTES

from .call import MODEL_FIELD, TRUTH_FIELD, Call

# Kernels keep rows around a band and round each row up, which is most of the cost of a very thin image.
SPARE_ROWS, SPARE_COLUMNS = 512, 64
DEFLATE_RATIO = 1032  # The most that it can compress.
MOST_UNPACKED = {MODEL_FIELD: MAX_MODEL_BYTES, TRUTH_FIELD: MAX_UNPACKED_BYTES}


def memory_needed(call: Call) -> int:
    pixels = max(
        max((height + SPARE_ROWS) * (width + SPARE_COLUMNS) for height, width in call.sizes(file))
        for file in call.images.values()
    )
    # Pages are worked on one at a time, but their results add up.
    need = pixels * _bytes_per_pixel(call) + 4 * call.image.pixel_count * (len(call.sizes(call.image)) > 1)
    # What further bands, deep samples and large tiles add.
    need += sum(
        max(file.memory_needed(index, 0) for index in call.pages(file)) for file in call.images.values()
    )
    if MODEL_FIELD in call.uploads:
        need += model_bytes("(uploaded)", pixels)
    elif DetectOptions in call:
        need += model_bytes(call[DetectOptions].model, pixels)
    for field in call.uploads.keys() - call.images.keys():
        need += 2 * min(call.uploads[field].length() * DEFLATE_RATIO, MOST_UNPACKED[field])
    return need


def _bytes_per_pixel(call: Call) -> int:
    if call.images.keys() & {"keep", "drop"}:
        return TRAINING_BYTES
    if OutputOptions not in call:
        return WHOLE_IMAGE_BYTES
    settled = call[OutputOptions]
    return FORMATS[str(settled.format)].pixel_bytes(settled.extension)
