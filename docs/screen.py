#!/usr/bin/env python3
"""Renders docs/screen.png and docs/graph.png from tmux captures of the viewer: docs/screen.py [BINARY]

BINARY defaults to target/release/dumpview. Requires tmux, Pillow, fontconfig and the DejaVu Sans Mono font.
"""

import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

Color = tuple[int, ...]

ROOT = Path(__file__).resolve().parent.parent
COLUMNS = 132
FONT_SIZE, CELL_WIDTH, CELL_HEIGHT, BORDER = 20, 12, 23, 16
BACKGROUND: Color = (30, 33, 39)
FOREGROUND: Color = (208, 213, 222)
PALETTE: list[Color] = [
    (40, 44, 52), (230, 108, 117), (152, 195, 121), (229, 192, 123),
    (97, 175, 239), (198, 130, 221), (86, 182, 194), (208, 213, 222),
]  # fmt: skip


@dataclass(frozen=True)
class Picture:
    file_name: str
    row_count: int
    arguments: list[str]
    keys: list[str]


PICTURES = [
    Picture("screen.png", 36, ["fixtures/tour.c"], []),
    Picture("graph.png", 62, ["fixtures/screens/survey", "-f", "find", "-p", "optimized"], ["B", "g", *["j"] * 13]),
]


@dataclass(frozen=True)
class CellStyle:
    color: Color = FOREGROUND
    bold: bool = False
    dim: bool = False
    underlined: bool = False
    reversed: bool = False

    def apply_sgr(self, parameters: str) -> "CellStyle":
        """Applies the parameters of one SGR sequence."""
        style = self
        for code in (int(text or 0) for text in re.sub(r"38;5;(\d)", r"3\1", parameters).split(";")):
            match code:
                case 0: style = CellStyle()
                case 1: style = replace(style, bold=True)
                case 2: style = replace(style, dim=True)
                case 4: style = replace(style, underlined=True)
                case 7: style = replace(style, reversed=True)
                case 39: style = replace(style, color=FOREGROUND)
                case _ if 30 <= code <= 37: style = replace(style, color=PALETTE[code - 30])
        return style


@cache
def load_font(bold: bool) -> ImageFont.FreeTypeFont:
    pattern = "DejaVu Sans Mono" + (":bold" if bold else "")
    return ImageFont.truetype(subprocess.check_output(["fc-match", "-f", "%{file}", pattern], text=True), FONT_SIZE)


def draw_cell(canvas: ImageDraw.ImageDraw, x: int, y: int, character: str, style: CellStyle) -> None:
    text_color = tuple((a + b) // 2 for a, b in zip(style.color, BACKGROUND)) if style.dim else style.color
    if style.reversed:
        canvas.rectangle((x, y, x + CELL_WIDTH - 1, y + CELL_HEIGHT - 1), fill=text_color)
        text_color = BACKGROUND
    is_box_drawing = "\u2500" <= character <= "\u257f"
    canvas.text((x, y), character, font=load_font(style.bold and not is_box_drawing), fill=text_color)
    if style.underlined:
        canvas.line((x, y + CELL_HEIGHT - 2, x + CELL_WIDTH, y + CELL_HEIGHT - 2), fill=text_color)


def render_image(screen: str, columns: int) -> Image.Image:
    lines = screen.splitlines()
    size = (columns * CELL_WIDTH + 2 * BORDER, len(lines) * CELL_HEIGHT + 2 * BORDER)
    image = Image.new("RGB", size, BACKGROUND)
    canvas, style = ImageDraw.Draw(image), CellStyle()
    for row, line in enumerate(lines):
        x = BORDER
        for parameters, character in re.findall(r"\x1b\[([\d;]*)m|(.)", line):
            if character:
                draw_cell(canvas, x, BORDER + row * CELL_HEIGHT, character, style)
                x += CELL_WIDTH
            else:
                style = style.apply_sgr(parameters)
    return image


def wait_for_screen(tmux: list[str]) -> str:
    """Returns the screen once it has stopped changing."""
    previous, screen = "", ""
    while screen != previous or not screen.strip():
        time.sleep(1)
        previous, screen = screen, subprocess.check_output([*tmux, "capture-pane", "-p", "-e", "-N"], text=True)
    return screen


def capture_screen(binary: Path, picture: Picture) -> str:
    """Runs the viewer on a private tmux server, and returns the screen after the picture's keys."""
    with tempfile.TemporaryDirectory() as directory:
        tmux = ["tmux", "-u", "-f", "/dev/null", "-S", f"{directory}/socket"]
        size = ["-x", str(COLUMNS), "-y", str(picture.row_count)]
        viewer = [str(binary), *picture.arguments, "--color", "always"]
        subprocess.run([*tmux, "new-session", "-d", *size, *viewer], cwd=ROOT, check=True)
        screen = wait_for_screen(tmux)
        for key in picture.keys:
            subprocess.run([*tmux, "send-keys", key], check=True)
            screen = wait_for_screen(tmux)
        subprocess.run([*tmux, "send-keys", "q"], check=True)
        return screen


def main() -> None:
    binary = Path(sys.argv[1]).resolve() if len(sys.argv) > 1 else ROOT / "target/release/dumpview"
    for picture in PICTURES:
        image = render_image(capture_screen(binary, picture), COLUMNS)
        image.quantize(128).save(ROOT / "docs" / picture.file_name, optimize=True)


if __name__ == "__main__":
    main()
