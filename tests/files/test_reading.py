"""Reading files made here, whose right reading is known exactly."""

import gc
import os
import struct
import subprocess
import sys
import zlib
from functools import cache
from io import BytesIO

import cv2
import imagecodecs
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageFile, ImageOps

from bpr_edge import read_image
from bpr_edge.files.page import CutOffError, ImageError, TooLargeError
from bpr_edge.files.png_chunks import SIGNATURE, png_chunk
from bpr_edge.files.reading import open_image, read_only_page
from tests.files.images import UTM_TAGS, coloured, pillow_bytes, save, shapes, tiff_bytes

DEEP = np.random.default_rng(0).integers(0, 1 << 16, (20, 30, 3), dtype=np.uint16)


def all_pages(content):
    with open_image(content) as file:
        return [page.pixels for page in file]


@cache
def whole_file(kind):
    more = [coloured(1)] if kind in ("PNG", "GIF", "TIFF", "WEBP") else []
    return pillow_bytes(coloured(), kind, *more)


def exif(**tags):
    block = Image.Exif()
    block.update(
        {{"orientation": 274, "across": 282, "down": 283, "unit": 296}[k]: v for k, v in tags.items()}
    )
    return block


@pytest.mark.parametrize(
    "content",
    [
        imagecodecs.png_encode(DEEP),
        imagecodecs.apng_encode(np.stack([DEEP, ~DEEP])),
        imagecodecs.jpeg2k_encode(DEEP, reversible=True),
        tiff_bytes(DEEP, byteorder=">"),
        b"P6 30 20 65535\n" + DEEP.astype(">u2").tobytes(),
        b"P3 30 20 # a comment\n65535\n" + " ".join(map(str, DEEP.ravel())).encode(),
    ],
    ids=["png", "apng", "jpeg2000", "tiff", "ppm", "plain ppm"],
)
def test_sixteen_bit_colour_keeps_every_bit(content):
    np.testing.assert_array_equal(read_image(bytes(content), page=0), DEEP, strict=True)


@pytest.mark.parametrize("bits", [10, 12])
def test_deep_avif_keeps_its_depth(bits):
    stored = DEEP >> (16 - bits)
    pixels = read_image(bytes(imagecodecs.avif_encode(stored, level=100, bitspersample=bits, speed=10)))
    np.testing.assert_array_equal(pixels >> (16 - bits), stored, strict=True)


def test_frames_of_a_deep_animation_differ():
    first, second = all_pages(bytes(imagecodecs.apng_encode(np.stack([DEEP, ~DEEP]))))
    np.testing.assert_array_equal(second, ~first)


@pytest.mark.parametrize("orientation", range(10))
@pytest.mark.parametrize("kind", ["PNG", "JPEG", "WEBP", "AVIF"])
def test_orientation_agrees_with_pillow(kind, orientation):
    content = pillow_bytes(coloured(), kind, exif=exif(orientation=orientation))
    np.testing.assert_array_equal(read_image(content), ImageOps.exif_transpose(Image.open(BytesIO(content))))


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "TIFF", "BMP"])
def test_resolution_is_read(kind):
    assert read_only_page(pillow_bytes(shapes(), kind, dpi=(300, 150))).dpi == (300, 150)


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "TIFF", "GIF", "WEBP"])
def test_no_resolution_is_invented(kind):
    assert read_only_page(pillow_bytes(shapes(), kind, exif=exif(orientation=1))).dpi is None


def test_resolution_turns_with_the_image():
    content = pillow_bytes(shapes(), "JPEG", exif=exif(orientation=6, across=100, down=50, unit=3))
    assert read_only_page(content).dpi == (127, 254)


@pytest.mark.parametrize(("ink", "ground"), [(0, 255), (200, 255), (255, 0), (253, 0)])
@pytest.mark.parametrize("encode", [imagecodecs.png_encode, lambda x: tiff_bytes(x, extrasamples=[2])])
def test_transparent_ground_is_the_one_that_shows_the_ink(ink, ground, encode):
    drawn = shapes() == 220
    stored = np.dstack([np.where(drawn, ink, 99)] * 3 + [drawn * 255]).astype(np.uint8)
    np.testing.assert_array_equal(read_image(bytes(encode(stored)))[..., 0], np.where(drawn, ink, ground))


def test_white_and_black_parts_both_show_on_their_ground():
    stored = np.zeros((400, 400, 2), np.uint8)
    stored[10], stored[-1, -1] = 255, (0, 255)
    pixels = read_image(pillow_bytes(stored, "PNG"))
    assert (pixels[10, 0], pixels[200, 0], pixels[-1, -1]) == (255, 128, 0)


def test_white_fringe_keeps_the_ground_white():
    stored = np.zeros((40, 40, 2), np.uint8)
    stored[9:31, 9:31], stored[10:30, 10:30, 0] = 255, 0
    assert np.count_nonzero(read_image(pillow_bytes(stored, "PNG")) < 255) == 400


@pytest.mark.parametrize(
    ("dtype", "nodata"), [("u1", 0), ("u2", 65535), ("i2", -32768), ("i4", -9999), ("f4", -3.4028235e38)]
)
def test_nodata_is_nan_in_every_type(dtype, nodata):
    stored = shapes().astype(dtype)
    stored[:5] = nodata
    pixels = read_image(tiff_bytes(stored, extratags=[(42113, "s", 0, str(nodata), False)]))
    assert np.isnan(pixels[:5]).all()
    np.testing.assert_array_equal(pixels[5:], stored[5:])


def test_pure_red_is_not_nodata_zero():
    stored = np.array([[[255, 0, 0], [0, 0, 0]]], np.uint8)
    pixels = read_image(tiff_bytes(stored, photometric="rgb", extratags=[(42113, "s", 0, "0", False)]))
    assert np.isnan(pixels).all(axis=2).tolist() == [[False, True]]


@pytest.mark.parametrize("dtype", ["u1", "u4", "i2", "f4"])
def test_min_is_white_reverses_the_order_of_levels(dtype):
    pixels = read_image(tiff_bytes(np.array([[0, 1, 100]], dtype), photometric="miniswhite"))
    assert pixels[0, 0] > pixels[0, 1] > pixels[0, 2]


@pytest.mark.parametrize("kind", ["GIF", "PNG", "TIFF", "WEBP"])
def test_every_frame_is_a_page_in_any_order(kind):
    frames = [shapes(seed) for seed in range(4)]
    with open_image(pillow_bytes(frames[0], kind, *frames[1:], lossless=True)) as file:
        for index in (2, 0, 3, 1):
            np.testing.assert_array_equal(np.atleast_3d(file.page(index).pixels)[..., 0], frames[index])


@pytest.mark.parametrize("imagej", [True, False])
def test_stack_behind_one_directory_has_all_its_slices(imagej):
    slices, stream = np.stack([shapes(seed) for seed in range(5)]), BytesIO()
    tifffile.imwrite(stream, slices, imagej=imagej, truncate=True)
    np.testing.assert_array_equal(all_pages(stream.getvalue()), slices)
    with pytest.raises(CutOffError):
        all_pages(stream.getvalue()[:-100])


def test_joined_pnm_images_are_pages():
    assert [page.tolist() for page in all_pages(b"P5 1 1 255\n\x07P5 2 1 255\n\n ")] == [[[7]], [[10, 32]]]


def test_no_page_is_dropped_without_a_word():
    content = tiff_bytes(shapes(0), shapes(1))
    with pytest.warns(UserWarning, match="first of 2 pages"):
        read_image(content)
    with pytest.raises(ImageError, match="2 pages"):
        read_only_page(content)
    for page in (2, -1, 0.5):
        with pytest.raises(ImageError, match="pages run from 0 to 1"):
            read_image(content, page=page)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "GIF", "TIFF", "WEBP", "BMP", "PPM", "JPEG2000", "AVIF"])
@given(share=st.floats(0, 1, exclude_max=True))
def test_no_cut_gives_another_image(kind, share):
    whole = whole_file(kind)
    try:
        pages = all_pages(whole[: int(share * len(whole))])
    except ImageError:
        return
    np.testing.assert_array_equal(pages, all_pages(whole))


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize("ending", [b"", b"\xff\xd9", bytes(4000)], ids=["cut", "closed", "zero-filled"])
def test_half_a_jpeg_is_never_half_grey(progressive, ending, monkeypatch):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)  # As many training scripts set it.
    content = pillow_bytes((DEEP >> 8).astype(np.uint8).repeat(4, 0), "JPEG", progressive=progressive)
    with pytest.raises(ImageError):
        read_image(content[:-100] + ending)


def test_harmless_jpeg_quirks_change_nothing():
    content = pillow_bytes(coloured(), "JPEG")
    padded_header = content.replace(b"\xff\xdb", b"\0\0\xff\xdb", 1)
    for quirky in (content + b"video follows", content[:-2] + bytes(300) + content[-2:], padded_header):
        np.testing.assert_array_equal(read_image(quirky), read_image(content))


def test_a_quirk_does_not_hide_lost_data():
    content = pillow_bytes(coloured(), "JPEG", quality=95).replace(b"\xff\xdb", b"\0\0\xff\xdb", 1)
    with pytest.raises(ImageError):
        read_image(content[:-500] + b"\xff\xd9")


def test_size_is_refused_from_the_header():
    header = png_chunk(b"IHDR", struct.pack(">IIBB3x", 2_000_000, 2_000_000, 8, 0))
    with pytest.raises(TooLargeError, match=r"2,000,000 × 2,000,000.*max_megapixels"):
        read_image(SIGNATURE + header + png_chunk(b"IDAT", b"") + png_chunk(b"IEND", b""))


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "GIF", "TIFF", "WEBP", "BMP", "PPM", "JPEG2000", "AVIF"])
def test_limit_is_adjustable(kind):
    content = pillow_bytes(shapes(0, 100, 100), kind)
    assert read_image(content, max_megapixels=0.01).shape[:2] == (100, 100)
    with pytest.raises(TooLargeError, match=r"limit of 0\.009 megapixels"):
        read_image(content, max_megapixels=0.009)


def test_gif_frame_larger_than_its_screen_counts_in_full():
    content = bytearray(pillow_bytes(shapes(0), "GIF", shapes(1)))
    second = content.rindex(struct.pack("<B4H", ord(","), 0, 0, 70, 48))
    content[second + 5 : second + 9] = struct.pack("<2H", 9000, 8000)
    with open_image(content) as file:
        assert file.sizes == [(48, 70), (8000, 9000)]


def test_raw_photograph_is_not_read_as_its_thumbnail():
    with pytest.raises(ImageError, match="raw file"):
        read_image(tiff_bytes(coloured(), subfiletype=1, extratags=[(50706, "B", 4, (1, 4, 0, 0), False)]))


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "is empty"), (b"BM is a car maker, P1 a form", "not an image")],
)
def test_error_names_the_file_and_the_cause(tmp_path, content, cause):
    (tmp_path / "odd.png").write_bytes(content)
    with pytest.raises(ImageError, match=rf"odd\.png: .*{cause}"):
        read_image(tmp_path / "odd.png")


def test_streams_and_pipes_are_read():
    content = pillow_bytes(shapes(), "PNG")
    reader, writer = os.pipe()
    os.write(writer, content)
    os.close(writer)
    with os.fdopen(reader, "rb") as pipe:
        for source in (pipe, BytesIO(content), memoryview(content)):
            np.testing.assert_array_equal(read_image(source), shapes())


def test_decoders_print_nothing(tmp_path):
    headers = [png_chunk(b"IHDR", struct.pack(">IIBB2xB", 1, 1, 8, 0, interlaced)) for interlaced in (0, 1)]
    (tmp_path / "a").write_bytes(pillow_bytes(shapes(), "PNG", icc_profile=b"not a profile"))
    (tmp_path / "b").write_bytes(tiff_bytes(shapes(), extratags=[(42113, "s", 0, "none", False)]))
    (tmp_path / "c").write_bytes(pillow_bytes(shapes()[:1, :1], "PNG").replace(*headers))
    script = "import sys, bpr_edge; [bpr_edge.read_image(path) for path in sys.argv[1:]]"
    run = subprocess.run([sys.executable, "-c", script, *tmp_path.iterdir()], capture_output=True, check=True)
    assert run.stderr == b""


def test_undeclared_fourth_sample_of_rgb_is_alpha():
    stored = np.dstack([np.zeros((48, 70, 3), np.uint8), shapes()])
    np.testing.assert_array_equal(read_image(bytes(cv2.imencode(".tif", stored)[1]))[..., 0], 255 - shapes())


def test_png_whose_pixels_stop_short_is_refused_and_leaves_no_harm():
    """Some bindings of libpng drop a reference to None each time, and Python 3.11 aborts at the last."""
    header = png_chunk(b"IHDR", struct.pack(">IIBB3x", 9, 9, 8, 0))
    content = SIGNATURE + header + png_chunk(b"IDAT", zlib.compress(bytes(50))) + png_chunk(b"IEND", b"")
    counts = []
    for _ in range(2):
        for _ in range(200):
            with pytest.raises(ImageError, match="damaged"):
                read_image(content)
        gc.collect()
        counts.append(sys.getrefcount(None))
    assert counts[1] > counts[0] - 100


def test_tiles_may_be_absent_from_a_map_but_not_from_an_image():
    def with_a_gap(**settings):
        tiles = iter([np.ones((16, 16), np.uint8), None])
        return tiff_bytes(tiles, shape=(16, 32), dtype=np.uint8, tile=(16, 16), **settings)

    pixels = read_image(with_a_gap(extratags=[(42113, "s", 0, "255", False)]))
    assert np.isnan(pixels).all(axis=0).tolist() == [False] * 16 + [True] * 16
    with pytest.raises(ImageError, match="never written"):
        read_image(with_a_gap())


@pytest.mark.parametrize("compression", [None, "zlib"])
def test_slice_that_still_carries_its_stacks_description_is_one_page(compression):
    for description in ("ImageJ=1.54f\nimages=50\nslices=50\n", '{"shape": [50, 48, 70]}'):
        content = tiff_bytes(shapes(), description=description, compression=compression)
        np.testing.assert_array_equal(all_pages(content), [shapes()])


def test_endless_pages_are_refused():
    with pytest.raises(TooLargeError, match="more than 100,000 pages"):
        read_image(b"P5 1 1 255 x" * 100_001)


@pytest.mark.parametrize("level", [0, 1, 9])
@pytest.mark.parametrize("image", [coloured(0, 700, 900), np.tile(DEEP, (9, 9, 1))], ids=["plain", "noisy"])
def test_png_of_many_chunks(image, level):
    content = cv2.imencode(".png", image[..., ::-1], [cv2.IMWRITE_PNG_COMPRESSION, level])[1]
    np.testing.assert_array_equal(read_image(bytes(content)), image, strict=True)


def palette_bmp(indices, bits, levels):
    stride = (indices.shape[1] * bits + 31) // 32 * 4
    packed = np.packbits(
        np.unpackbits(indices[::-1, :, None], axis=2)[..., -bits:].reshape(len(indices), -1), 1
    )
    palette = b"".join(bytes([level] * 3 + [0]) for level in levels)
    header = struct.pack(
        "<2s8xII2iHH16xI4x", b"BM", 54 + len(palette), 40, *indices.shape[::-1], 1, bits, len(levels)
    )
    return header + palette + b"".join(row.tobytes().ljust(stride, b"\0") for row in packed)


@pytest.mark.parametrize(
    ("bits", "levels"),
    [(1, [0, 255]), (4, [0, 255]), (8, [0, 255]), (8, [255, 0]), (4, range(16)), (8, range(9))],
)
def test_bmp_with_a_short_palette_of_greys(bits, levels):
    indices = (DEEP[..., 0] % len(levels)).astype(np.uint8)
    np.testing.assert_array_equal(read_image(palette_bmp(indices, bits, levels)), np.array(levels)[indices])


@pytest.mark.parametrize("image", [shapes() > 100, shapes(), coloured(), np.dstack([shapes()] * 4)])
def test_half_a_bmp_is_never_half_black(image, monkeypatch):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    with pytest.raises(CutOffError):
        read_image(pillow_bytes(image, "BMP")[:-100])


@pytest.mark.parametrize("suffix", [".bmp", ".tif"])
def test_fourth_sample_left_at_zero_is_padding(suffix):
    stored = np.dstack([coloured()[..., ::-1], 0 * shapes()])
    np.testing.assert_array_equal(read_image(bytes(cv2.imencode(suffix, stored)[1])), coloured())


@pytest.mark.parametrize(("dtype", "opaque"), [("u2", 255), ("u2", 65535), ("i2", 32767), ("f4", 255)])
def test_alpha_of_a_deep_map_marks_missing_data(dtype, opaque):
    heights = 1000 + shapes().astype(dtype)
    alpha = np.full_like(heights, opaque)
    alpha[:5] = 0
    pixels = read_image(tiff_bytes(np.dstack([heights, alpha]), extrasamples=[2], extratags=UTM_TAGS))
    assert np.isnan(pixels[:5]).all()
    np.testing.assert_array_equal(pixels[5:], heights[5:])


@pytest.mark.parametrize("kind", ["bitmap", "grey", "colour"])
def test_pnm_header_may_have_windows_line_ends(kind):
    image = {"bitmap": shapes() > 100, "grey": shapes(), "colour": coloured()}[kind]
    content = pillow_bytes(image, "PPM")
    windows = content.replace(b"\n", b"\r\n", 2 if kind == "bitmap" else 3)
    np.testing.assert_array_equal(read_image(windows), read_image(content))


def test_pages_that_all_claim_to_be_overviews_are_pages():
    pages = [shapes(0), shapes(1)]
    np.testing.assert_array_equal(all_pages(tiff_bytes(*pages, subfiletype=3)), pages)


def test_smaller_levels_of_a_slide_are_not_pages():
    levels = (coloured()[::step, ::step] for step in (1, 8, 2))
    content = tiff_bytes(*levels, tile=(16, 16), description="Aperio Image Library v12\n70x48|MPP = 0.5")
    np.testing.assert_array_equal(all_pages(content), [coloured()])


def test_jpeg_that_lacks_only_its_end_marker_is_whole():
    content = pillow_bytes(coloured(), "JPEG")
    np.testing.assert_array_equal(read_image(content[:-2]), read_image(content))


def test_progressive_jpeg_cut_between_its_scans_is_not_a_blurred_image():
    content = pillow_bytes(coloured(), "JPEG", progressive=True)
    with pytest.raises(CutOffError):
        read_image(content[: content.rindex(b"\xff\xc4")])


def test_file_opened_as_text_is_refused(tmp_path):
    with save(tmp_path / "a.png", shapes()).open() as text, pytest.raises(ValueError, match="binary stream"):
        read_image(text)


@pytest.mark.parametrize("dtype", ["u1", "u2", "u4", "i8", "f8"])
@pytest.mark.parametrize(
    "part", [np.s_[:], np.s_[..., 0], np.s_[:1], np.s_[:, :1, 0], np.s_[:3, :1]], ids=str
)
def test_any_type_and_shape_is_turned(dtype, part):
    stored = DEEP.astype(dtype)[part]
    for orientation, turns in (3, 2), (6, -1), (8, 1):
        tag = (274, "H", 1, orientation, False)
        content = tiff_bytes(stored, photometric="rgb" if stored.ndim == 3 else None, extratags=[tag])
        np.testing.assert_array_equal(read_image(content), np.rot90(stored, turns), strict=True)


def test_opaque_alpha_changes_nothing():
    for colours, opaque in (coloured(), 255), (DEEP, 65535):
        stored = np.dstack([colours, np.full_like(colours[..., 0], opaque)])
        np.testing.assert_array_equal(read_image(bytes(imagecodecs.png_encode(stored))), colours, strict=True)
