"""Pictures as grey levels, from 0 for black to 1 for white."""

from pathlib import Path

import numpy as np

from ...errors import InputError
from .common import Stored, refuse_name, require_memory

SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".pgm", ".pbm", ".ppm", ".pnm", ".bmp", ".gif", ".webp")


def read(file: Path, name: str | None) -> Stored:
    from PIL import Image, ImageOps

    refuse_name(file, name)
    with Image.open(file, formats=("PNG", "JPEG", "TIFF", "PPM", "BMP", "GIF", "WEBP")) as opened:
        require_memory(file, opened.size[::-1])
        frames = getattr(opened, "n_frames", 1)
        if frames > 1 and opened.format != "MPO":  # a camera's extra frames are previews
            raise InputError(f"{file} holds {frames} images. Save the one you want by itself.")
        picture = ImageOps.exif_transpose(opened)
        if picture.mode[0] not in "IF":
            grey, alpha = np.moveaxis(np.asarray(picture.convert("RGBA").convert("LA")) / 255, 2, 0)
            return Stored(grey * alpha + (1 - alpha))  # as it looks on a white page
        # Pillow's own conversion to grey would clip these deeper modes at 255.
        grey = np.asarray(picture, dtype=float)
        if picture.mode.startswith("I;16") or (picture.mode == "I" and opened.format != "TIFF"):
            return Stored(grey / 65535)
        # 32-bit and signed pixels have no agreed white, so their range is shrunk only as far as needed.
        finite = grey[np.isfinite(grey)]
        low, high = finite.min(initial=0), finite.max(initial=1)
        return Stored((grey - low) / (high - low))
