"""Tables and sliders that show in a notebook, on the site and in the PDF."""

from __future__ import annotations

import base64
import io
import json
import math
import re
from collections.abc import Callable, Iterable, Sequence
from html import escape
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def number(value: float, digits: int, beside: float = math.inf) -> str:
    """A value to so many significant digits, or more if they are too few to show ``beside``."""
    if 0 < beside < abs(value) < math.inf:
        digits = max(digits, int(math.log10(abs(value) / beside)) + 3)
    rounded = float(f"{value:.{digits}g}")
    return (
        f"{rounded:.0f}"
        if 10**digits <= abs(rounded) < 1e9
        else f"{rounded:#.{digits}g}".rstrip(".")
    )


class Table:
    """A table of text, which may hold maths between dollar signs.

    Parameters
    ----------
    header
        The heading of each column.
    rows
        The cells, row by row. Format numbers first.
    caption
        Makes it a numbered table in the book.
    name
        The label that links to a numbered table.
    notes
        Sentences that stand above it.
    """

    def __init__(
        self,
        header: Sequence[str],
        rows: Iterable[Sequence[Any]],
        caption: str = "",
        name: str = "",
        notes: Sequence[str] = (),
    ) -> None:
        self.rows = [[str(cell) for cell in row] for row in (header, *rows)]
        self.caption, self.name, self.notes = caption, name, list(notes)

    def __repr__(self) -> str:
        widths = [max(map(len, column)) for column in zip(*self.rows, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in self.rows]
        return "\n".join(self.notes + lines)

    def _repr_html_(self) -> str:
        def line(row: list[str], tag: str) -> str:
            return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row) + "</tr>"

        body = "".join(line(row, "td") for row in self.rows[1:])
        caption = f"<p><em>{escape(self.caption)}</em></p>" if self.caption else ""
        head = line(self.rows[0], "th")
        notes = "".join(f"<p>{escape(note)}</p>" for note in self.notes)
        return f"{notes}{caption}<table><thead>{head}</thead><tbody>{body}</tbody></table>"

    def _repr_markdown_(self) -> str:
        def plain(text: str) -> str:
            """Escape markup, except between dollar signs."""
            return re.sub(r"(\$[^$<>|]+\$)|([][<>|*_`\\])", lambda m: m[1] or "\\" + m[2], text)

        lines = ["| " + " | ".join(map(plain, row)) + " |" for row in self.rows]
        lines.insert(1, "|" + "---|" * len(self.rows[0]))
        if self.caption:
            label = [f":name: {self.name}"] if self.name else []
            lines = [f":::{{table}} {plain(self.caption)}", *label, "", *lines, ":::"]
        return "\n\n".join([*map(plain, self.notes), "\n".join(lines)])


class Slider:
    """A slider over figures drawn beforehand, which needs no kernel.

    Where HTML cannot be shown, as in the PDF, it is the figure at ``start``.

    Parameters
    ----------
    draw
        Takes a value and returns a matplotlib figure.
    values
        The slider's stops. Each adds about 15 kB to the page.
    label
        The name of the quantity, in plain text.
    alt
        Describes the figure to a reader who cannot see it.
    start
        The position in ``values`` that shows first.
    """

    def __init__(
        self,
        draw: Callable[[float], Figure],
        values: Iterable[float],
        *,
        label: str,
        alt: str,
        start: int = 0,
    ) -> None:
        values = list(values)
        self.frames = [_small_png(draw(value)) for value in values]
        self.stops = [f"{value:.3g}" for value in values]
        self.label, self.alt, self.start = label, alt, start

    def __repr__(self) -> str:
        return f"<Slider over {len(self.frames)} values of {self.label}>"

    def _repr_png_(self) -> bytes:
        return self.frames[self.start]

    def _repr_html_(self) -> str:
        frames = ["data:image/png;base64," + base64.b64encode(f).decode() for f in self.frames]
        stop = self.stops[self.start]
        return f"""<div class="cumrob-slider">
<img src="{frames[self.start]}" alt="{escape(self.alt)}" style="max-width: 100%">
<label style="display: flex; gap: 0.8em; align-items: center; margin: 0.5em 0">{escape(self.label)}
<input type="range" min="0" max="{len(frames) - 1}" value="{self.start}" autocomplete="off"
 aria-valuetext="{stop}" style="flex: 1; min-width: 0"
 data-frames='{json.dumps(list(zip(self.stops, frames, strict=True)))}'
 oninput="const [stop, frame] = JSON.parse(this.dataset.frames)[this.value];
 this.closest('.cumrob-slider').querySelector('img').src = frame;
 this.nextElementSibling.textContent = this.ariaValueText = stop;">
<span style="min-width: 4em">{stop}</span></label></div>"""


def _small_png(figure: Figure) -> bytes:
    """Close the figure, and return it as a PNG with a small palette."""
    from matplotlib import pyplot
    from PIL import Image

    raw, small = io.BytesIO(), io.BytesIO()
    figure.savefig(raw, format="png", pil_kwargs={"compress_level": 0})
    pyplot.close(figure)
    Image.open(raw).convert("RGB").quantize(64, Image.Quantize.FASTOCTREE).save(small, "png")
    return small.getvalue()
