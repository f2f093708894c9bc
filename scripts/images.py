"""Writes the files that internal/picture/decode is tested on, and the pixels that Pillow or OpenCV reads from them.

The archive holds files/NAME, and pages/NAME/N.png for each upright page.
"""

import io
import struct
import zipfile
from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
import tifffile
from PIL import Image, ImageDraw, ImageFont, ImageOps, ImageSequence

from scripts.models.shared import ROOT

# A file's name and content, and its pages if Pillow cannot tell them.
Case = tuple[str, bytes] | tuple[str, bytes, list[Image.Image]]

SIZE = WIDTH, HEIGHT = 53, 35  # no multiple of a byte, a block or a tile
ORIENTATION, FILL_ORDER, T4_OPTIONS, PREDICTOR = 274, 266, 292, 317


def glyphs(text: str = "Fj7") -> Image.Image:
    mask = Image.new("L", SIZE)
    ImageDraw.Draw(mask).text((4, 0), text, 255, ImageFont.load_default(27))
    return mask


def colourful(text: str = "Fj7") -> Image.Image:
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    ground = np.dstack([255 - 2 * x, 150 + 3 * y, 90 + x + y]).astype(np.uint8)
    return Image.composite(Image.new("RGB", SIZE, (0, 10, 60)), Image.fromarray(ground), glyphs(text))


RGB = colourful()
GREY = ImageOps.invert(glyphs())
BILEVEL = GREY.convert("1", dither=Image.Dither.NONE)
PIXELS = np.asarray(RGB)
DEEP = PIXELS.astype(np.uint16) * 257
# Black glyphs that exist only in the alpha channel, and white ones, with how each must come out.
INK, CHALK = (Image.merge("LA", [Image.new("L", SIZE, shade), glyphs()]) for shade in (0, 255))
ON_WHITE, ON_BLACK = [GREY], [glyphs()]


def encode(picture: Image.Image, kind: str, **options: Any) -> bytes:
    out = io.BytesIO()
    picture.save(out, kind, **options)
    return out.getvalue()


def turned(orientation: int, endian: str = "<") -> bytes:
    exif = Image.Exif()
    exif.endian, exif[ORIENTATION] = endian, orientation
    return exif.tobytes()


def without_segments(jpeg: bytes, marker: bytes) -> bytes:
    while (at := jpeg.find(marker)) >= 0:
        jpeg = jpeg[:at] + jpeg[at + 2 + int.from_bytes(jpeg[at + 2 : at + 4]) :]
    return jpeg


def scan_by_scan(across: int) -> bytes:
    """Joins three grey files into one that has a scan for each component, and its chroma so many times narrower."""
    luma, *chroma = RGB.convert("YCbCr").split()
    planes = [luma, *(plane.resize((-(-WIDTH // across), HEIGHT)) for plane in chroma)]
    files = [encode(plane, "JPEG") for plane in planes]
    frame, scan = files[0].index(b"\xff\xc0"), files[0].index(b"\xff\xda")
    components = bytes([3, 1, across << 4 | 1, 0, 2, 0x11, 0, 3, 0x11, 0])
    header = files[0][:frame] + struct.pack(">HHBHH", 0xFFC0, 17, 8, HEIGHT, WIDTH) + components
    scans = [file[scan : scan + 5] + bytes([number]) + file[scan + 6 : -2] for number, file in enumerate(files, 1)]
    return header + files[0][frame + 13 : scan] + b"".join(scans) + b"\xff\xd9"


def jpegs() -> Iterator[Case]:
    for subsampling in ("4:4:4", "4:2:2", "4:2:0"):
        yield f"{subsampling.replace(':', '')}.jpg", encode(RGB, "JPEG", subsampling=subsampling)
    for name in ("411", "440"):
        factor = [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, getattr(cv2, f"IMWRITE_JPEG_SAMPLING_FACTOR_{name}")]
        yield f"{name}.jpg", cv2.imencode(".jpg", PIXELS, factor)[1].tobytes()
    plain, cmyk = encode(RGB, "JPEG"), encode(RGB.convert("CMYK"), "JPEG")
    yield "grey.jpg", encode(GREY, "JPEG")
    yield "rgb.jpg", encode(RGB, "JPEG", keep_rgb=True)
    yield "progressive.jpg", encode(RGB, "JPEG", progressive=True)
    yield "restarts.jpg", encode(RGB, "JPEG", restart_marker_blocks=2)
    yield "progressive-grey.jpg", encode(GREY, "JPEG", progressive=True, restart_marker_blocks=3)
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 256, PIXELS.shape, np.uint8))
    yield "noise.jpg", encode(noise, "JPEG", quality=100, subsampling="4:4:4")
    yield "progressive-noise.jpg", encode(noise, "JPEG", quality=95, progressive=True)
    yield "deep-tables.jpg", encode(RGB, "JPEG", qtables=[[3, *range(200, 263)]])
    yield "one-pixel.jpg", encode(RGB.resize((1, 1)), "JPEG")
    yield "scan-by-scan.jpg", scan_by_scan(2)
    yield "311.jpg", scan_by_scan(3)
    transform = cmyk.index(b"Adobe") + 11
    yield "cmyk-as-ycck.jpg", cmyk[:transform] + b"\x02" + cmyk[transform + 1 :]
    yield "cmyk.jpg", cmyk
    yield "cmyk-undeclared.jpg", without_segments(cmyk, b"\xff\xee")
    yield "no-huffman-tables.jpg", without_segments(plain, b"\xff\xc4")
    yield "no-end.jpg", plain[:-2], read(plain)
    yield "stray-bytes.jpg", plain.replace(b"\xff\xc0", b"\x00\x01\xff\xff\xc0") + b"trailer"
    yield "damaged-exif.jpg", encode(RGB, "JPEG", exif=turned(6)[:18]), read(plain)
    yield "two-pictures.jpg", encode(RGB, "MPO", save_all=True, append_images=[GREY]), read(plain)
    for orientation in range(10):
        yield f"exif-{orientation}.jpg", encode(RGB, "JPEG", exif=turned(orientation, "<>"[orientation % 2]))


def pngs() -> Iterator[Case]:
    for name, picture in {"rgb": RGB, "grey": GREY, "1-bit": BILEVEL, "palette": RGB.quantize(13)}.items():
        yield f"{name}.png", encode(picture, "PNG")
    yield "16-bit.png", cv2.imencode(".png", DEEP[..., ::-1])[1].tobytes(), [RGB]
    yield "16-bit-grey.png", cv2.imencode(".png", DEEP[..., 1])[1].tobytes(), [RGB.getchannel(1)]
    for mode in ("LA", "RGBA"):
        yield f"ink-{mode}.png", encode(INK.convert(mode), "PNG"), ON_WHITE
        yield f"chalk-{mode}.png", encode(CHALK.convert(mode), "PNG"), ON_BLACK
    indexed = glyphs().convert("P")
    indexed.putpalette(bytes(768))
    yield "ink-palette.png", encode(indexed, "PNG", transparency=bytes(range(256))), ON_WHITE
    yield "exif.png", encode(RGB, "PNG", exif=turned(8))
    yield "animated.png", encode(RGB, "PNG", save_all=True, append_images=[colourful("2")]), [RGB]
    yield "no-end.png", encode(RGB, "PNG")[:-12], [RGB]
    yield "bad-metadata.png", encode(RGB, "PNG", dpi=(72, 72)).replace(b"pHYs\x00", b"pHYs\x01"), [RGB]
    for width, height in (1, 1), (16, 16), (1500, 40):
        yield f"{width}x{height}.png", encode(Image.new("RGB", (width, height), "white"), "PNG")


def webps_and_gifs() -> Iterator[Case]:
    yield "lossless.webp", encode(RGB, "WEBP", lossless=True)
    yield "lossy.webp", encode(RGB, "WEBP", quality=90)
    yield "exif.webp", encode(RGB, "WEBP", lossless=True, exif=turned(6))
    yield "chalk.webp", encode(CHALK, "WEBP", lossless=True), ON_BLACK
    yield "ink-lossy.webp", encode(INK, "WEBP"), ON_WHITE
    more = {"save_all": True, "append_images": [colourful("2")]}
    yield "animated.webp", encode(RGB, "WEBP", lossless=True, **more), [RGB]
    yield "animated-ink-lossy.webp", encode(INK.convert("RGBA"), "WEBP", **more), ON_WHITE
    yield "still.gif", encode(RGB, "GIF")
    yield "animated.gif", (animated := encode(RGB, "GIF", **more)), read(animated)[:1]
    yield (
        "ink.gif",
        encode(Image.merge("RGBA", [*[INK.getchannel(0)] * 3, ImageOps.invert(BILEVEL).convert("L")]), "GIF"),
        [BILEVEL],
    )


def bmp(depth: int, compression: int, table: bytes, pixels: bytes, size: tuple[int, int] = SIZE) -> bytes:
    header = struct.pack("<IiiHHI20x", 40, *size, 1, depth, compression) + table
    return struct.pack("<2sI4xI", b"BM", 14 + len(header) + len(pixels), 14 + len(header)) + header + pixels


def bmps() -> Iterator[Case]:
    for picture in RGB, GREY, BILEVEL, RGB.quantize(13), RGB.convert("RGBA"):
        yield f"{picture.mode}.bmp", encode(picture, "BMP")
    bgra = np.dstack([PIXELS[..., ::-1], np.zeros((HEIGHT, WIDTH), np.uint8)]).tobytes()
    masks = struct.pack("<4I", 0xFF0000, 0xFF00, 0xFF, 0xFF000000)
    yield "clipboard-top-down.bmp", bmp(32, 3, masks[:12], bgra, (WIDTH, -HEIGHT))
    yield "zero-alpha.bmp", bmp(32, 6, masks, bgra, (WIDTH, -HEIGHT)), [RGB]
    yield "ink.bmp", bmp(32, 6, masks, INK.convert("RGBA").tobytes(), (WIDTH, -HEIGHT)), ON_WHITE
    noise = np.random.default_rng(0).bytes(1024)
    yield "555.bmp", bmp(16, 0, b"", noise[:64], (7, 4))
    yield "565.bmp", bmp(16, 3, struct.pack("<3I", 0xF800, 0x7E0, 0x1F), noise[:64], (7, 4))
    yield "4-bit.bmp", bmp(4, 0, noise[:64], noise[64:80], (7, 4))
    runs = bytes([3, 0x12, 0, 4, 0x34, 0x56, 0x78, 0x9A, 0, 0, 7, 0xBC, 0, 0, 0, 1])
    yield "runs-8.bmp", bmp(8, 1, noise, runs, (7, 2))
    yield "runs-4.bmp", bmp(4, 2, noise[:64], runs.replace(b"\x78\x9a", b""), (7, 2))
    core = struct.pack("<2sI4xIIHHHH", b"BM", 50, 26, 12, 3, 2, 1, 24) + noise[:24]
    yield "os2.bmp", core


def tiff(pixels: np.ndarray, **options: Any) -> bytes:
    """Writes the layouts that Pillow cannot."""
    out = io.BytesIO()
    tifffile.imwrite(out, pixels, metadata=None, **options)
    return out.getvalue()


def tiffs() -> Iterator[Case]:
    for compression in ("raw", "packbits", "tiff_lzw", "tiff_adobe_deflate", "jpeg"):
        for picture in RGB, GREY, RGB.convert("CMYK"):
            yield f"{compression}-{picture.mode}.tif", encode(picture, "TIFF", compression=compression, strip_size=2600)
    yield "jpeg-YCbCr.tif", encode(RGB.convert("YCbCr"), "TIFF", compression="jpeg", strip_size=2600)
    yield "1-bit.tif", encode(BILEVEL, "TIFF")
    yield "palette.tif", encode(RGB.quantize(13), "TIFF")
    yield "predictor.tif", encode(RGB, "TIFF", compression="tiff_lzw", tiffinfo={PREDICTOR: 2})
    yield "ink-LA.tif", encode(INK, "TIFF"), ON_WHITE
    yield "chalk-RGBA.tif", encode(CHALK.convert("RGBA"), "TIFF"), ON_BLACK
    yield "premultiplied.tif", tiff(np.dstack([glyphs()] * 4), extrasamples=["assocalpha"]), ON_BLACK
    yield "extra-sample.tif", tiff(np.dstack([PIXELS, glyphs()]), extrasamples=["unspecified"]), [RGB]
    yield "white-is-zero.tif", tiff(np.asarray(glyphs()), photometric="miniswhite"), [GREY]
    yield "16-bit-big-endian.tif", tiff(DEEP, byteorder=">", compression="zlib", predictor=True), [RGB]
    yield "16-bit-grey.tif", tiff(DEEP[..., 1] & 0xFF00), [RGB.getchannel(1)]
    yield "tiles.tif", tiff(PIXELS, tile=(16, 32), compression="zlib", predictor=True), [RGB]
    yield (
        "planes.tif",
        tiff(PIXELS.transpose(2, 0, 1), photometric="rgb", planarconfig="separate", rowsperstrip=8),
        [RGB],
    )
    nibbles = tiff(PIXELS[..., 0])
    for tag, old, new in (256, WIDTH, 2 * WIDTH), (258, 8, 4):
        kind = 4 if tag == 256 else 3
        nibbles = nibbles.replace(struct.pack("<HHII", tag, kind, 1, old), struct.pack("<HHII", tag, kind, 1, new))
    yield "4-bit.tif", nibbles

    for name, options in {"pages": {}, "pages-big-endian-bigtiff": {"byteorder": ">", "bigtiff": True}}.items():
        out = io.BytesIO()
        with tifffile.TiffWriter(out, **options) as writer:
            writer.write(PIXELS[::4, ::4], subfiletype=1)
            writer.write(PIXELS, subfiletype=2)
            writer.write(np.asarray(BILEVEL), subfiletype=4, photometric="mask")
            writer.write(np.asarray(GREY), extratags=[(ORIENTATION, "H", 1, 6)])
            writer.write(PIXELS[:9, :20])
        yield f"{name}.tif", out.getvalue(), [RGB, GREY.transpose(Image.Transpose.ROTATE_270), RGB.crop((0, 0, 20, 9))]
    yield "only-a-thumbnail.tif", tiff(PIXELS, subfiletype=1), [RGB]


def faxes() -> Iterator[Case]:
    """The wide page has a run of each colour for each code."""
    runs = [*range(64), *range(64, 2700, 65)]
    wide = np.array([np.arange(5400) // max(run, 1) % 2 == 1 for run in runs])
    wide[::3, -1] ^= True
    codings: dict[str, tuple[str, dict[int, int]]] = {
        "runs": ("tiff_ccitt", {}),
        "group3": ("group3", {}),
        "group3-2d-padded": ("group3", {T4_OPTIONS: 5}),
        "group3-low-bit-first": ("group3", {T4_OPTIONS: 4, FILL_ORDER: 2}),
        "group4": ("group4", {}),
    }
    for name, (compression, tags) in codings.items():
        yield f"fax-{name}.tif", encode(BILEVEL, "TIFF", compression=compression, tiffinfo=tags, strip_size=100)
        yield f"fax-{name}-wide.tif", encode(Image.fromarray(wide), "TIFF", compression=compression, tiffinfo=tags)
    yield (
        "fax-pages.tif",
        encode(BILEVEL, "TIFF", compression="group4", save_all=True, append_images=[RGB.convert("1")]),
    )


def read(data: bytes) -> list[Image.Image]:
    with Image.open(io.BytesIO(data)) as file:
        return [ImageOps.exif_transpose(page).convert("RGB") for page in ImageSequence.Iterator(file)]


def main() -> None:
    out = ROOT / "internal/picture/decode" / "testdata" / "pictures.zip"
    out.parent.mkdir(exist_ok=True)
    with zipfile.ZipFile(out, "w") as archive:
        for name, data, *known in (*jpegs(), *pngs(), *webps_and_gifs(), *bmps(), *tiffs(), *faxes()):
            archive.writestr(zipfile.ZipInfo(f"files/{name}"), data, zipfile.ZIP_DEFLATED)
            for number, page in enumerate(known[0] if known else read(data)):
                archive.writestr(zipfile.ZipInfo(f"pages/{name}/{number}.png"), encode(page.convert("RGB"), "PNG"))


if __name__ == "__main__":
    main()
