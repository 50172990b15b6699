"""Seeded damage to files, and a process that reads many damaged images under a cap on memory and time."""

import faulthandler
import random
import resource
import sys
import warnings
from pathlib import Path

EXTREMES = [
    b"\0",
    b"\xff",
    b"\xff\xff",
    b"\0\0\0\0",
    b"\xff\xff\xff\xff",
    b"\x7f\xff\xff\xff",
    b"\0\0\1\0",
    b"9",
]
MEMORY_BYTES = 3 << 30
SECONDS_EACH = 30


def mutated(content: bytes, chance: random.Random) -> bytes:
    """A few changed, lost or repeated bytes. Most fall near either end, where the headers are."""
    data = bytearray(content)
    for _ in range(chance.choice([1, 1, 2, 5])):
        near = chance.randrange(min(len(data), 300) or 1)
        at = chance.choice([near, near, len(data) - 1 - near, chance.randrange(len(data) or 1)])
        span, extreme = chance.randrange(1, 40), chance.choice(EXTREMES)
        match chance.randrange(10):
            case 0:
                del data[at : at + span]
            case 1:
                data[at:at] = data[at : at + span]
            case 2 | 3 | 4:
                data[at : at + len(extreme)] = extreme
            case _:
                data[at : at + 1] = chance.randbytes(1)
    return bytes(data)


def main(seeds: range, paths: list[str]) -> None:
    """Print each case before trying it, so that the last line names the one that crashed or hung."""
    from bpr_edge import Detector
    from bpr_edge.files.page import ImageError
    from bpr_edge.files.reading import open_image
    from bpr_edge.files.writing import render

    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    warnings.simplefilter("always")
    detector = Detector(threads=1)
    for path in paths:
        whole = Path(path).read_bytes()
        for seed in seeds:
            print(path, seed, flush=True)
            faulthandler.dump_traceback_later(SECONDS_EACH, exit=True)
            try:
                with open_image(mutated(whole, random.Random(seed)), name="case", max_megapixels=4) as file:
                    assert render(file, detector).data
            except ImageError as error:
                assert str(error).startswith("case: ")
    faulthandler.cancel_dump_traceback_later()


if __name__ == "__main__":
    main(range(int(sys.argv[1]), int(sys.argv[2])), sys.argv[3:])
