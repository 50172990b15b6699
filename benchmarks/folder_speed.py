"""A folder of one-megapixel JPEGs through ``bpr-edge detect`` and through two-thread OpenCV scripts."""

import sys
import tempfile

import click

from benchmarks.whole_process import DETECT, WORKSPACE, cost, jpeg_folder

SCRIPT = """
import sys, cv2
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

def one(path):
    edges = cv2.Canny(cv2.GaussianBlur(cv2.imread(str(path), {read}), (5, 5), 0), 50, 150)
    cv2.imwrite(f"{{sys.argv[2]}}/{{path.stem}}.png", edges, {write})

cv2.setNumThreads(1)
with ThreadPoolExecutor(2) as pool:
    list(pool.map(one, Path(sys.argv[1]).iterdir()))
"""
PEERS = {
    "grey": SCRIPT.format(read="cv2.IMREAD_GRAYSCALE", write=[]),
    "grey-1-bit": SCRIPT.format(read="cv2.IMREAD_GRAYSCALE", write="[cv2.IMWRITE_PNG_BILEVEL, 1]"),
    "colour": SCRIPT.format(read="cv2.IMREAD_COLOR", write=[]),
}


@click.command(help=__doc__)
@click.option("--files", default=2000)
@click.option("--grey", is_flag=True, help="Grey JPEGs in place of colour ones.")
@click.option("--peer", "peers", type=click.Choice(list(PEERS)), multiple=True, default=list(PEERS))
def main(files: int, grey: bool, peers: tuple[str, ...]) -> None:
    folder = jpeg_folder(files, grey=grey)
    with tempfile.TemporaryDirectory(dir=WORKSPACE) as scratch:
        cost(*DETECT, folder / "00000.jpg", "-o", f"{scratch}/compiled.png")
        ours = cost(*DETECT, folder, "-o", f"{scratch}/ours", "--threads", 2).seconds
        print(f"{'bpr-edge':20}{ours:6.2f} s")
        for name in peers:
            theirs = cost(sys.executable, "-c", PEERS[name], folder, tempfile.mkdtemp(dir=scratch)).seconds
            print(f"{'OpenCV, ' + name:20}{theirs:6.2f} s  {theirs / ours:.2f}x")


if __name__ == "__main__":
    main()
