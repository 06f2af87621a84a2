"""Write a formula as one line of plain text, such as `x=(-b±√(b^2-4ac))/(2a)`."""

from itertools import pairwise


def group(text: str) -> str:
    """The text in brackets, unless it is one term already."""
    enclosed = text.startswith("(") and text.find(")") == len(text) - 1
    return text if len(text) == 1 or text.isdigit() or enclosed else f"({text})"


def script(sign: str, text: str) -> str:
    return sign + group(text) if text else ""


def fraction(above: str, below: str) -> str:
    return f"{group(above)}/{group(below)}"


def root(base: str, degree: str = "") -> str:
    return f"{group(base)}^(1/{group(degree)})" if degree else f"√{group(base)}"


def join(pieces: list[str]) -> str:
    """Keep a script or denominator apart from what follows it: `x^2 y` is not `x^2y`."""
    joined = pieces[:1]
    for before, piece in pairwise(pieces):
        touching = before[-1].isalnum() and piece[0].isalnum()
        apart = touching and any(sign in before or sign in piece for sign in "^_/√")
        joined.append(f" {piece}" if apart else piece)
    return "".join(joined)
