"""Set level the column headings that are turned to save room."""

from itertools import pairwise

from msgspec import structs

from kontextual_plugins.reading.layout.geometry import Piece, around, by_left, lines_of

MAX_TURNED = 200


def with_level_headings(pieces: list[Piece]) -> list[Piece]:
    """The pieces, with each row of turned ones that heads columns of text as a level line."""
    turned = [piece for piece in pieces if piece.angle]
    if not 1 < len(turned) <= MAX_TURNED:
        return pieces
    bands: list[list[Piece]] = []
    for piece in sorted(turned, key=lambda piece: piece.top):
        if bands and piece.top < bands[-1][0].bottom and piece.angle == bands[-1][0].angle:
            bands[-1].append(piece)
        else:
            bands.append([piece])
    for band in bands:
        box, size, headings = around(band), band[0].size, _headings(band)
        level = [piece for piece in pieces if not piece.angle]
        below = lines_of(p for p in level if 0 < p.y - box.bottom < 8 * size)
        rows = [row for row in below if sum(map(box.grown(3 * size).shares_width, row)) > 1]
        if len(headings) < 2 or len(rows) < 2:
            continue
        beside = [p for p in level if box.top - size < p.y < box.bottom and p.right < box.left]
        corner = max(beside, key=lambda piece: (piece.right, piece.y), default=None)
        for piece in [*headings, *([corner] if corner and corner.width < 20 * size else [])]:
            piece.top, piece.bottom = box.bottom - size, box.bottom
        pieces = [piece for piece in pieces if not any(piece is other for other in band)] + headings
    return pieces


def _headings(band: list[Piece]) -> list[Piece]:
    """One piece for each heading, of however many lines, as wide as its foot is."""
    band = sorted(band, key=by_left)
    groups = [[band[0]]]
    for before, piece in pairwise(band):
        if not piece.angle % 90 and piece.left - before.right < 0.3 * piece.size:
            groups[-1].append(piece)
        else:
            groups.append([piece])
    headings = []
    for group in groups:
        box, first = around(group), group[0]
        text = " ".join(piece.text for piece in (group[::-1] if first.angle == 90 else group))
        left = box.right - first.size if first.angle < 90 else box.left
        right = left + first.size if first.angle % 90 else box.right
        headings.append(structs.replace(first, left=left, right=right, text=text, angle=0))
    return headings
