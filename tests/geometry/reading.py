"""Reading drawings back, as dense rings of row + column·j."""

import io
import re
from itertools import pairwise
from typing import NamedTuple

import ezdxf
import numpy as np
from ezdxf.math import bulge_center
from scipy.spatial import KDTree

STEP = 0.05


class Outline(NamedTuple):
    places: np.ndarray
    commands: str  # A letter for each segment: L, C or A.
    closed: bool

    @property
    def area(self):
        return abs((self.places.conj() * np.roll(self.places, -1)).imag.sum()) / 2


def densely(places):
    ways = np.r_[0, abs(np.diff(places)).cumsum()]
    return np.interp(np.linspace(0, ways[-1], int(ways[-1] / STEP) + 2), ways, places)


def apart(some, others):
    """The distances from each of two lists of rings to the other."""
    some, others = (
        np.concatenate(rings).astype(complex).view(float).reshape(-1, 2) for rings in (some, others)
    )
    return np.r_[KDTree(some).query(others)[0], KDTree(others).query(some)[0]]


def svg_outlines(content, to_page=lambda places: places):
    """Every subpath. `to_page` is the file's transform, on x + y·j."""
    found, pen, times = [], 0j, np.linspace(0, 1, 60)[1:]
    for data in re.findall(r'\sd="([^"]*)"', content.decode()):
        pen = 0j
        for letter, text in re.findall(r"([MLCZmlcz])([^A-Za-z]*)", data):
            points = np.array(re.findall(r"-?[\d.]+", text), float).view(complex)
            if letter in "Zz":
                found[-1][1] += "L" * bool(abs(found[-1][0][0] - pen) > 1e-6)
                found[-1][0].append(pen := found[-1][0][0])
                found[-1][2] = True
            for own in points.reshape(-1, 3 if letter in "Cc" else 1):
                *controls, end = own + pen * letter.islower()
                if letter in "Mm":
                    found.append([[], "", False])
                else:
                    found[-1][1] += letter.upper()
                if controls:
                    weights = [
                        (1 - times) ** 3,
                        3 * times * (1 - times) ** 2,
                        3 * times**2 * (1 - times),
                        times**3,
                    ]
                    found[-1][0].extend(np.array([pen, *controls, end]) @ weights)
                found[-1][0].append(pen := end)
    return [
        Outline(densely(1j * to_page(np.array(places)).conj() - (0.5 + 0.5j)), *rest)
        for places, *rest in found
    ]


def dxf_outlines(content, height, pixel=(1, 1)):
    document, found = ezdxf.read(io.StringIO(content.decode("cp1252"))), []
    assert not document.audit().has_errors
    for line in document.modelspace():
        vertices = [*line.get_points("xyb"), *line.get_points("xyb")[: line.closed]]
        spots = [complex(*vertices[0][:2])]
        for (*start, bulge), (*end, _) in pairwise(vertices):
            if bulge:
                centre = complex(*bulge_center(start, end, bulge))
                spots.extend(
                    centre + (spots[-1] - centre) * np.exp(4j * np.arctan(bulge) * np.arange(400) / 400)
                )
            spots.append(complex(*end))
        x, y = np.real(spots), np.imag(spots)
        letters = "".join("A" if bulge else "L" for (bulge,) in line.get_points("b"))
        places = height - 0.5 - y / pixel[1] + 1j * (x / pixel[0] - 0.5)
        found.append(Outline(densely(places), letters[: None if line.closed else -1], line.closed))
    return found
