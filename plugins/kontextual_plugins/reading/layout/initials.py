"""Give a drop cap back to the word that it begins."""

from kontextual_plugins.reading.layout.geometry import Piece, middle

LARGER = 1.8  # How many times the size of its paragraph a drop cap is at least.
CAPITAL_HEIGHT = 0.75  # Ems.


def with_initials(pieces: list[Piece]) -> list[Piece]:
    """The pieces, with each drop cap in the first of the lines that make room for it."""
    letters = [p for p in pieces if len(p.text) < 3 and p.text[-1].isupper() and not p.angle]
    large = LARGER * middle(piece.size for piece in pieces) if letters else 0
    for initial in (letter for letter in letters if letter.size > large):
        top = initial.baseline - CAPITAL_HEIGHT * initial.size
        beside = [
            piece
            for piece in pieces
            if top < piece.y < initial.baseline
            and -0.2 * initial.width < piece.left - initial.right < 1.5 * piece.size
            and initial.size > LARGER * piece.size
        ]
        first = min(beside, key=lambda piece: piece.top, default=None)
        # A large letter before a capitalised word numbers a section, or heads an index.
        if first and first.text[0].isalpha() and not first.text.split()[0].istitle():
            # "A" and "I" may be words of their own, and then the first line begins with a space.
            apart = (
                len(beside) > 1 and first.left > max(p.left for p in beside if p is not first) + 1
            )
            first.text = initial.text + " " * apart + first.text
            for piece in beside:
                piece.left = initial.left
            pieces = [piece for piece in pieces if piece is not initial]
    return pieces
