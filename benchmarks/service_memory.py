"""The peak memory of one request of each kind, from which the server's estimates are set."""

from contextlib import closing
from pathlib import Path

import click
import numpy as np

from benchmarks.service_running import SERVE, encoded, form, post, running
from benchmarks.whole_process import mosaics
from bpr_edge.files.formats import FORMATS


@click.command(help=__doc__)
@click.option("--model", default="basic")
@click.option("--picture", type=click.Choice(["photograph", "16-bit", "checks"]), default="photograph")
@click.option("--megapixels", default=12)
def main(model: str, picture: str, megapixels: int) -> None:
    pixels = next(mosaics(250 * megapixels, 4000))
    if picture == "checks":  # About as many edges and regions as a picture can have.
        pixels = np.uint8(255) * ((np.indices(pixels.shape[:2]) // 5).sum(axis=0) % 2).astype(np.uint8)
    file = {"photograph": encoded(pixels), "16-bit": encoded(pixels * np.uint16(257), ".png")}.get(picture)
    file = file or encoded(pixels, ".png")
    marks = np.zeros(pixels.shape[:2], np.uint8)
    marks[:50] = 255
    masks = {"keep": encoded(marks, ".png"), "drop": encoded(marks[::-1], ".png")}
    paths = [f"/detect?format={name}" for name in (*FORMATS, "json", "csv", "dxf")]
    requests = {path: form(file=file) for path in (*paths, "/compare?format=png")}
    requests["/teach?page=0"] = form(file=file, **masks)
    for path, body in requests.items():
        with running(*SERVE) as server, closing(server.connect()) as connection:
            before = server.megabytes()
            Path(f"/proc/{server.process.pid}/clear_refs").write_text("5")  # Forget the start's peak.
            status, _ = post(connection, f"{path}&model={model}", body)
            print(
                f"{path:30}{status:4}{(server.megabytes('VmHWM') - before) / megapixels:7.1f} bytes a pixel"
            )


if __name__ == "__main__":
    main()
