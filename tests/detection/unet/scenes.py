"""Drawn images whose edges are known."""

import cv2
import numpy as np
from scipy import ndimage


def ball(height=240, width=320, radius=70.0):
    """An orange disc on a blue ground, and each pixel's signed distance from its rim."""
    rows, columns = np.ogrid[:height, :width]
    outside = (np.hypot(rows - 0.47 * height, columns - 0.53 * width) - radius).astype(np.float32)
    inside = np.clip(0.5 - outside, 0, 1)[..., None]
    return np.rint(np.float32([40, 70, 120]) + inside * np.float32([190, 100, -60])).astype(np.uint8), outside


def page(height=240, width=420, harmed=True):
    """Writing over a stain, show-through and grain; and each pixel's signed distance from the ink."""

    def writing(first_line):
        sheet = np.zeros((height, width), np.uint8)
        for baseline in range(first_line, height - 10, 70):
            cv2.putText(sheet, "Ink and paper 48 " * 8, (12, baseline), cv2.FONT_HERSHEY_SIMPLEX, 1.5, 255, 2)
        return sheet / 255

    ink = writing(50)
    random = np.random.default_rng(0)
    shade = 210 * (1 - 0.75 * ndimage.gaussian_filter(ink, 0.7))
    if harmed:
        shade *= 1 - 0.35 * ndimage.gaussian_filter(writing(82)[:, ::-1], 2)
        shade *= 1 - 0.35 * ndimage.gaussian_filter(1.0 * (ball(height, width)[1] < 0), 3)
        shade += random.normal(0, 4, shade.shape)
    outside = ndimage.distance_transform_edt(ink < 0.5) - ndimage.distance_transform_edt(ink >= 0.5)
    return np.rint(shade).astype(np.uint8), outside


def agreement(edges, outside, within):
    """The share of the edges that lie near the true border, and the share of that border near an edge."""
    distance = ndimage.distance_transform_edt(~edges)
    return (np.abs(outside[edges]) <= within).mean(), (distance[np.abs(outside) <= 1] <= within).mean()


SCENES = {"photo": ball, "scan": page}
