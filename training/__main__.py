"""Train a learned model from nothing: ``python -m training scan -o scan.npz``."""

import copy
from functools import partial
from pathlib import Path

import click
import torch

from bpr_edge.detection.unet.descriptor_cover import COVER_WEIGHTS
from bpr_edge.detection.unet.layout import PHOTO, SCAN
from bpr_edge.detection.unet.response import Cut
from bpr_edge.recognition.model import load_model
from training import photo, scan
from training.covering import assemble
from training.fitting import fit
from training.pages import Pages
from training.photographs import crops, labelled, recoloured
from training.unet import TorchUNet
from training.unlabelled import unlabelled

# Chosen for F at the default sensitivity: on the BSDS500 validation split, and on the training scans.
PHOTO_CUT = Cut(threshold=0.37, quorum=0.2)
SCAN_CUT = Cut(threshold=0.5, quorum=30.0)
CALIBRATION_CROPS = 32

output_option = click.option("-o", "--output", type=click.Path(dir_okay=False, path_type=Path), required=True)
batch_option = click.option("--batch", default=8, help="Crops in a step.")


@click.group(context_settings={"show_default": True})
@click.option("--seed", default=0)
def main(seed: int) -> None:
    """Train a U-Net and its cover. The U-Net's checkpoints are written beside the model."""
    torch.manual_seed(seed)
    torch.set_flush_denormal(True)  # They would slow the processor down.


@main.command("photo")
@click.argument("more_photographs", type=click.Path(exists=True, file_okay=False, path_type=Path))
@output_option
@batch_option
@click.option("--teacher-steps", default=1000, help="More of them fit the training split and score lower.")
@click.option("--steps", default=30_000)
def train_photo(more_photographs: Path, output: Path, batch: int, teacher_steps: int, steps: int) -> None:
    """Outlines of objects, from a teacher that learns them on the BSDS500 training split.

    MORE_PHOTOGRAPHS is a folder tree with images that need no labels.
    """
    from training.teacher import Eyes, outlined, train_decoder

    checkpoint, eyes, drawn = output.with_suffix(".pt"), Eyes(), labelled()
    outline = partial(outlined, eyes, train_decoder(eyes, drawn, teacher_steps, checkpoint))
    images = photo.course(drawn, [*map(outline, drawn)], [*map(outline, unlabelled(more_photographs))])
    train = partial(fit, loss=photo.loss, decay=0.07, checkpoint=checkpoint)
    unet = TorchUNet(PHOTO._replace(block=photo.COARSE_BLOCK))
    batches = photo.batches(images, batch, photo.CELLS * photo.COARSE_BLOCK)
    unet = train(unet, batches=batches, steps=steps, rate=3e-3).with_block(PHOTO.block)
    start = copy.deepcopy(unet.state_dict())
    unet = train(unet, batches=photo.batches(images, batch, photo.SIDE), steps=steps // 6, rate=1e-3)
    for name, value in unet.state_dict().items():
        if value.is_floating_point():
            value.lerp_(start[name].to(value.device), 1 - photo.ADAPTED_SHARE)
    weights = unet.quantised(recoloured(crops(images, CALIBRATION_CROPS, photo.SIDE)[:, :3]))
    assemble("photo", weights, photo.cover_examples(), PHOTO_CUT, photo.DESCRIPTION).save(output)


@main.command("photo-cover")
@output_option
def train_photo_cover(output: Path) -> None:
    """The last step of `photo` alone, on the shipped U-Net."""
    weights = load_model("photo").front_end.weights
    weights = {name: weights[name] for name in sorted(weights.keys() - COVER_WEIGHTS)}
    assemble("photo", weights, photo.cover_examples(), PHOTO_CUT, photo.DESCRIPTION).save(output)


@main.command("scan")
@output_option
@batch_option
@click.option("--synthetic-steps", default=12_000, help="Steps on synthetic pages alone, which come first.")
@click.option("--steps", default=32_000, help="Steps on synthetic and real pages.")
@click.option("--last-step", default=29_000, help="Where a stage ends early. The shipped model's did.")
def train_scan(output: Path, batch: int, synthetic_steps: int, steps: int, last_step: int) -> None:
    """Ink and its borders. The model of synthetic pages alone is written too, as OUTPUT-synthetic.npz.

    A stage whose U-Net lies finished beside the model is not run again.
    """
    unet, seed = TorchUNet(SCAN), torch.initial_seed()
    for path, collections, count, rate, description in (
        (output.with_stem(f"{output.stem}-synthetic"), (), synthetic_steps, 4e-3, scan.SYNTHETIC_DESCRIPTION),
        (output, scan.COLLECTIONS, steps, 2.5e-3, scan.DESCRIPTION),
    ):
        pages, finished = Pages(collections), path.with_suffix(".finished.pt")
        if not finished.exists():
            torch.manual_seed(seed + bool(collections))
            batches = scan.batches(pages, batch, side=176)
            train = partial(fit, rate=rate, decay=0.05, checkpoint=path.with_suffix(".pt"), last=last_step)
            unet = train(unet, scan.loss, batches, count)
            torch.save(unet.state_dict(), finished)
        unet.load_state_dict(torch.load(finished))
        torch.manual_seed(seed)
        weights = unet.quantised(pages.batch(CALIBRATION_CROPS)[:, :1].contiguous())
        assemble("scan", weights, scan.cover_examples(pages), SCAN_CUT, description).save(path)


if __name__ == "__main__":
    main()
