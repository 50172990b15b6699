"""Requests that are unlike the warm-up's, to show whether it left a kernel cold."""

import numpy as np

import bpr_edge
from bpr_edge.files.formats import FORMATS
from bpr_edge.recognition.model import built_in_names
from tests.files.images import pillow_bytes, tiff_bytes
from tests.web.clients import SAMPLES, post


def send_all(client):
    def send(path, **fields):
        reply = post(client, path, **fields)
        assert reply.status_code == 200, reply.data
        return reply.data

    colour = bpr_edge.read_image(SAMPLES / "coffee.jpg")
    grey, chance = colour[..., 1], np.random.default_rng(0).random(colour.shape[:2])
    photograph = pillow_bytes(colour, "JPEG")
    files = [
        photograph,
        pillow_bytes(np.tile(grey, (3, 3)), "JPEG", quality=15),
        pillow_bytes(np.where(chance < 0.03, 255, grey), "PNG"),
        pillow_bytes(grey > 128, "PNG"),
        pillow_bytes(grey, "BMP"),
        tiff_bytes(colour.astype(np.uint16) * 16),
        tiff_bytes(np.where(chance < 0.01, np.nan, grey).astype(np.float32)),
        tiff_bytes(grey, extratags=[(274, 3, 1, 6, False)]),
    ]
    for model in built_in_names():
        for file in files:
            send("/detect", file=file, model=model)
        send("/detect", file=photograph, model=model, scale=6, sensitivity=0.9)
        for name, row in FORMATS.items():
            send("/detect", file=photograph, model=row.model if row.needs_model else model, format=name)
    marks = np.zeros(grey.shape, bool)
    marks[:40, 200:400] = True
    keep, drop = pillow_bytes(marks, "PNG"), pillow_bytes(marks[::-1], "PNG")
    for file in photograph, files[4]:
        send("/detect", file=file, format="svg", model=send("/teach", file=file, keep=keep, drop=drop))
    send("/explain", file=photograph, row=9, column=9)
    send("/compare", file=photograph, truth=send("/detect", file=photograph))
