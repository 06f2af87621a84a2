"""What layout starts from: the words of a page and what is drawn on it, set upright."""

from msgspec import Struct, field

from kontextual_plugins.reading.layout.geometry import Box, Piece, Rules


class Fill(Box, gc=False):
    """A filled rectangle. `colour` is 0xRRGGBB."""

    colour: int


class Drawing(Struct):
    """`curves` are around whatever is neither a level or upright line nor a rectangle."""

    rules: Rules = field(default_factory=Rules)
    fills: list[Fill] = []
    curves: list[Box] = []
    pictures: list[Box] = []


class Page(Struct):
    """`words` are in the order that they are drawn.

    A word at an angle has the box that it has when the page is turned about its top left corner
    until the word is level.
    """

    number: int
    box: Box
    words: list[Piece] = []
    drawing: Drawing = field(default_factory=Drawing)
    turn: int = 0  # Quarter turns anticlockwise that set it upright; all its places are turned too.
    scanned: bool = False  # Then sizes and weights are estimates, and vary from line to line.
    descriptions: list[tuple[str, Box]] = []  # The alt texts of its figures.
