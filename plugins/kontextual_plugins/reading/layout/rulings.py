"""Find the visible ruling lines among a page's drawing, and the areas that they rule."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator

from kontextual_plugins.reading.layout.geometry import Box, Rules, around, by_left, by_top
from kontextual_plugins.reading.layout.page import Fill

SLACK = 2.5  # Lines this close are one line: a double rule, or the two edges of a thick one.
MAX_FILLS = 1_000
WHITE = 0xFFFFFF


def visible_rules(strokes: list[Fill], fills: list[Fill]) -> Rules:
    """Thin shapes, and those edges of filled ones at which the colour changes."""
    fills = fills[:MAX_FILLS]
    by_colour: dict[int, list[Fill]] = defaultdict(list)
    for fill in fills:
        by_colour[fill.colour].append(fill)
    coloured = [fill for fill in fills if fill.colour != WHITE]
    across, down = [], []
    for line in strokes:
        x, y = (line.left + line.right) / 2, (line.top + line.bottom) / 2
        if line.colour == WHITE and not _covered((x, y), coloured, 1.5):
            continue
        if line.right - line.left > line.bottom - line.top:
            across.append(Box(line.left, y, line.right, y))
        else:
            down.append(Box(line.top, -x, line.bottom, -x))
    for fill in fills:
        left, top, right, bottom = fill.sides
        x, y = fill.x, fill.y
        # Word shades each line of a cell on its own, which leaves edges that nobody sees.
        near = fill.touched(by_colour[fill.colour], 1.5)
        for side, outside, edge in (
            (across, (x, top - 1.5), Box(left, top, right, top)),
            (across, (x, bottom + 1.5), Box(left, bottom, right, bottom)),
            (down, (left - 1.5, y), Box(top, -left, bottom, -left)),
            (down, (right + 1.5, y), Box(top, -right, bottom, -right)),
        ):
            if not _covered(outside, near) and (
                fill.colour != WHITE or _covered(outside, coloured)
            ):
                side.append(edge)
    return Rules(merged(across), [rule.turned(-1) for rule in merged(down)])


def _covered(point: tuple[float, float], fills: list[Fill], slack: float = 0) -> bool:
    x, y = point
    for fill in fills:
        if (
            fill.top - slack <= y <= fill.bottom + slack
            and fill.left - slack <= x <= fill.right + slack
        ):
            return True
    return False


def merged(across: list[Box]) -> list[Box]:
    """Join level lines that meet end to end or lie side by side, and drop the specks."""
    levels: list[list[Box]] = []
    for rule in sorted(across, key=by_top):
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
                last.right = rule.right if rule.right > last.right else last.right
            else:
                rules.append(last := Box(rule.left, y, rule.right, y))
    return [rule for rule in rules if rule.width > 2 * SLACK]


def lattices(rules: Rules) -> list[Box]:
    """The areas of connected lines that have an upright one inside."""
    across = sorted(rules.across, key=by_top)
    levels = [rule.top for rule in across]
    links = []
    for number, rule in enumerate(rules.down, len(across)):
        reach = range(bisect_left(levels, rule.top - 3), bisect_right(levels, rule.bottom + 3))
        links += [
            (i, number) for i in reach if across[i].left - 3 <= rule.left <= across[i].right + 3
        ]
    every, areas = across + rules.down, []
    for indexes in connected(len(every), links) if links else []:
        group = [every[index] for index in indexes]
        area = around(group)
        if any(not r.width and area.left + 8 < r.left < area.right - 8 for r in group):
            areas.append(area)
    return areas


def connected(count: int, links: list[tuple[int, int]]) -> list[list[int]]:
    """The numbers below `count`, in the groups that the links tie them into."""
    leaders = list(range(count))

    def leader(index: int) -> int:
        while leaders[index] != index:
            leaders[index] = leaders[leaders[index]]
            index = leaders[index]
        return index

    for one, other in links:
        leaders[leader(other)] = leader(one)
    groups: dict[int, list[int]] = defaultdict(list)
    for index in range(count):
        groups[leader(index)].append(index)
    return list(groups.values())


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
