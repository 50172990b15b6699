"""The peak memory of one request of each kind, from which the server's estimates are set."""

from contextlib import closing

import click
import numpy as np

from benchmarks.images import checks, encoded, photograph
from benchmarks.measuring import extra_megabytes
from benchmarks.service_running import SERVE, form, post, running
from bpr_edge.files.formats import FORMATS


@click.command(help=__doc__)
@click.option("--model", default="basic")
@click.option("--image", type=click.Choice(["photograph", "16-bit", "checks"]), default="photograph")
@click.option("--megapixels", default=12)
def main(model: str, image: str, megapixels: int) -> None:
    size = 250 * megapixels, 4000
    pixels = checks(size) if image == "checks" else photograph(size, colour=True)
    pixels = pixels * np.uint16(257) if image == "16-bit" else pixels
    file = encoded(pixels, ".jpg" if image == "photograph" else ".png")
    marks = np.zeros(size, np.uint8)
    marks[:50] = 255
    masks = {"keep": encoded(marks, ".png"), "drop": encoded(marks[::-1], ".png")}
    paths = [f"/detect?format={name}" for name in (*FORMATS, "json", "csv", "dxf")]
    requests = {path: form(file=file) for path in (*paths, "/compare?format=png")}
    requests["/teach?page=0"] = form(file=file, **masks)
    for path, body in requests.items():
        print(f"{path:30}{peak_megabytes(f'{path}&model={model}', body) / megapixels:7.1f} bytes a pixel")


def peak_megabytes(path: str, body: bytes) -> float:
    """What a request adds to a new server."""

    def request() -> None:
        status, answer = post(connection, path, body)
        if status != 200:
            raise RuntimeError(answer)

    with running(*SERVE) as server, closing(server.connect()) as connection:
        return extra_megabytes(request, server.pid)


if __name__ == "__main__":
    main()
