"""A profile as a flame graph: each function is a box as wide as its time, on top of its caller's."""

import zlib
from collections.abc import Iterator
from html import escape

from .calltree import Node, Profile
from .tables import percent

WIDTH, MARGIN, HEADING, ROW = 1200, 10, 56, 18
CHARACTER_WIDTH = 7.3  # of 12-pixel monospace
NARROWEST = 0.3

Box = tuple[Node, int, float, float]  # depth, left edge and width


def weight(node: Node) -> int:
    """Like the total; but a time that noise made negative must not let children outgrow their parent."""
    return max(node.own, 0) + sum(map(weight, node.children.values()))


def lay_out(node: Node, depth: int, left: float, width: float) -> Iterator[Box]:
    if width < NARROWEST:
        return
    yield node, depth, left, width
    scale = width / max(weight(node), 1)
    for _, child in sorted(node.children.items()):
        share = weight(child) * scale
        yield from lay_out(child, depth + 1, left, share)
        left += share


def colour(node: Node) -> str:
    if not node.address:
        return "#b9c7d6"
    shade = zlib.crc32(node.name.encode())
    return f"#{240 + shade % 16:02x}{140 + (shade >> 8) % 80:02x}{70 + (shade >> 16) % 40:02x}"


def draw_box(profile: Profile, box: Box, bottom: int) -> str:
    node, depth, left, width = box
    top, room = bottom - (depth + 1) * ROW, int((width - 6) / CHARACTER_WIDTH)
    label = node.name if len(node.name) <= room else node.name[:room - 1] + "\u2026" if room >= 3 else ""
    tip = (f"{node.name}: {percent(node.total, profile.kernel.total)}%, {max(node.total, 0)} {profile.unit}"
           + (f", {node.calls} calls" if node.calls else ""))
    return (f'<g><title>{escape(tip)}</title><rect x="{left:.1f}" y="{top}" width="{width:.1f}" '
            f'height="{ROW - 1}" fill="{colour(node)}"/>'
            f'<text x="{left + 3:.1f}" y="{top + ROW - 5}">{escape(label)}</text></g>')


def draw(profile: Profile, title: str) -> str:
    boxes = list(lay_out(profile.kernel, 0, MARGIN, WIDTH - 2 * MARGIN))
    bottom = HEADING + ROW * (1 + max(depth for _, depth, _, _ in boxes))
    title = "".join(character if character.isprintable() else "?" for character in title)
    note = (f"{profile.microseconds(profile.kernel.total) / 1000:.1f} ms in the kernel, "
            f"{'exact' if profile.exact else 'sampled'}. Width is time, callers are below, and the order is "
            "alphabetical. Point at a box for its figures.")
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + MARGIN}" '
        f'viewBox="0 0 {WIDTH} {bottom + MARGIN}" font-family="monospace" font-size="12">',
        "<style>g rect { stroke: white; stroke-width: 0.4 } g:hover rect { stroke: black }</style>",
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="{MARGIN}" y="22" font-size="16">{escape(title)}</text>',
        f'<text x="{MARGIN}" y="41" fill="#444">{escape(note)}</text>',
        *(draw_box(profile, box, bottom) for box in boxes), "</svg>", ""])
