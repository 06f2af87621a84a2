"""Find the visible ruling lines among a page's drawing, and the areas that they rule."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from kontextual_plugins.extractors.pdf.geometry import Box, Rules, around, by_left

SLACK = 2.5  # Lines this close are one line: a double rule, or the two edges of a thick one.
MAX_LINES = 20_000  # More than any table has: a map or a plan.
MAX_FILLS = 1_000
WHITE = "ffffffff"


def visible_rules(lines: list[Any], shapes: list[Any]) -> Rules:
    """Strokes, and those edges of filled shapes at which the colour changes."""
    if len(lines) > MAX_LINES:
        return Rules()
    fills: dict[str, list[Box]] = defaultdict(list)
    for shape in shapes[:MAX_FILLS]:
        if shape.fill and (box := shape.bbox).height > SLACK < box.width:
            fills[shape.fill_color].append(box_of(box))
    coloured = [box for colour, boxes in fills.items() if colour != WHITE for box in boxes]
    across, down = [], []
    for line in lines:
        left, top, right, bottom = line.x1, line.y1, line.x2, line.y2
        if right < left:
            left, right = right, left
        if bottom < top:
            top, bottom = bottom, top
        x, y = (left + right) / 2, (top + bottom) / 2
        flat = right - left > bottom - top
        if not line.stroke and (colour := line.fill_color or WHITE) != "ff000000":
            sides = [(x, y - 1.5), (x, y + 1.5)] if flat else [(x - 1.5, y), (x + 1.5, y)]
            # Word shades each line of a cell on its own, which leaves edges that nobody sees.
            if all(_covered(side, fills[colour]) for side in sides):
                continue
            if colour == WHITE and not any(_covered(side, coloured) for side in sides):
                continue
        if flat:
            across.append(Box(left, y, right, y))
        else:
            down.append(Box(x, top, x, bottom).turned(1))
    return Rules(merged(across), [rule.turned(-1) for rule in merged(down)])


def box_of(rect: Any) -> Box:
    """A rectangle of liteparse's as a box."""
    x, y = rect.x, rect.y
    return Box(x, y, x + rect.width, y + rect.height)


def _covered(point: tuple[float, float], boxes: list[Box]) -> bool:
    x, y = point
    return any(box.top <= y <= box.bottom and box.left <= x <= box.right for box in boxes)


def merged(across: list[Box]) -> list[Box]:
    """Join level lines that meet end to end or lie side by side, and drop the specks."""
    levels: list[list[Box]] = []
    for rule in sorted(across, key=lambda rule: rule.top):
        if levels and rule.top - levels[-1][0].top <= SLACK:
            levels[-1].append(rule)
        else:
            levels.append([rule])
    rules = []
    for level in levels:
        y = (level[0].top + level[-1].top) / 2
        last = None
        for rule in sorted(level, key=by_left):
            if last and rule.left <= last.right + SLACK:
                last.right = max(last.right, rule.right)
            else:
                rules.append(last := Box(rule.left, y, rule.right, y))
    return [rule for rule in rules if rule.width > 2 * SLACK]


def lattices(rules: Rules) -> list[Box]:
    """The areas of connected lines that have an upright one inside."""
    across = sorted(rules.across, key=lambda rule: rule.top)
    levels = [rule.top for rule in across]
    leaders = list(range(len(across)))

    def leader(index: int) -> int:
        while leaders[index] != index:
            leaders[index] = index = leaders[leaders[index]]
        return index

    uprights = []
    for rule in rules.down:
        reach = range(bisect_left(levels, rule.top - 3), bisect_right(levels, rule.bottom + 3))
        met = [i for i in reach if across[i].left - 3 <= rule.left <= across[i].right + 3]
        for index in met:
            leaders[leader(index)] = leader(met[0])
        if met:
            uprights.append((met[0], rule))
    groups: dict[int, list[Box]] = defaultdict(list)
    for index, rule in [*enumerate(across), *uprights]:
        groups[leader(index)].append(rule)
    areas = []
    for group in groups.values():
        area = around(group)
        if any(not r.width and area.left + 8 < r.left < area.right - 8 for r in group):
            areas.append(area)
    return areas


def ladders(rules: Rules) -> Iterator[list[Box]]:
    """For each stack of equally long level lines, the bands between them; widest stack first."""
    stacks: list[list[Box]] = []
    for rule in sorted(rules.across, key=lambda rule: -rule.width)[:MAX_FILLS]:
        if rule.width < 60:
            break
        for stack in stacks:
            if abs(stack[0].left - rule.left) < 6 and abs(stack[0].right - rule.right) < 6:
                stack.append(rule)
                break
        else:
            stacks.append([rule])
    for stack in stacks:
        stack.sort(key=lambda rule: rule.top)
        yield [around(stack[i : i + 2]) for i in range(len(stack) - 1)]
