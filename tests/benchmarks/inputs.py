"""Seeded inputs. Each is made once in the scratch folder."""

import random
from datetime import date, timedelta
from functools import wraps
from pathlib import Path

_chance = random.Random(0)
WORDS = ["".join(_chance.choices("abcdefghijklmnop", k=_chance.randint(2, 9))) for _ in range(5000)]


def made_once(name):
    def decorate(write):
        @wraps(write)
        def make(size):
            path = Path(name.format(size))
            if not path.exists():
                draft = path.with_name("draft-" + path.name)
                write(draft, size, random.Random(size))
                draft.rename(path)
            return path

        return make

    return decorate


@made_once("texts-{}")
def texts(root, files, chance):
    """Distinct files of 2,048 bytes, a hundred to a folder. All hold `note`, and one `quince`."""
    for number in range(files):
        lines = (" ".join(chance.choices(WORDS, k=12)) + "\n" * (1 + n % 3 // 2) for n in range(36))
        path = root / f"{number // 10_000}/{number // 100}/{number}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text((f"Note {number or 'quince'}\n\n" + "".join(lines))[:2048])


def _rows(chance):
    yield "id", "day", "name", "amount", "remark"
    for number in range(1, 1 << 62):
        day, remark = date(2020, 1, 1) + timedelta(number % 999), " ".join(chance.sample(WORDS, 6))
        yield number, day, chance.choice(WORDS), chance.randrange(10**6) / 100, remark


@made_once("{}-megabytes.csv")
def csv(path, megabytes, chance):
    size = 0
    with path.open("w") as file:
        for row in _rows(chance):
            if (size := size + file.write(",".join(map(str, row)) + "\n")) >= megabytes * 10**6:
                return


@made_once("{}-rows.xlsx")
def sheet(path, rows, chance):
    from openpyxl import Workbook

    book = Workbook(write_only=True)
    page = book.create_sheet()
    for _, row in zip(range(rows + 1), _rows(chance), strict=False):
        page.append(row)
    book.save(path)


@made_once("{}-pages.pdf")
def pdf(path, pages, chance):
    from pypdf import PdfWriter
    from pypdf.generic import DictionaryObject, NameObject, StreamObject

    def entries(**values):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in values.items()})

    names = {"Type": "/Font", "Subtype": "/Type1", "BaseFont": "/Helvetica"}
    font = entries(**{key: NameObject(name) for key, name in names.items()})
    writer = PdfWriter()
    for _ in range(pages):
        lines = "".join(f"({' '.join(chance.choices(WORDS, k=13))}) '" for _ in range(45))
        content = StreamObject()
        content.set_data(f"BT /F 10 Tf 14 TL 60 760 Td {lines} ET".encode())
        page = writer.add_blank_page(612, 792)
        page[NameObject("/Resources")] = entries(Font=entries(F=font))
        page.replace_contents(content)
    writer.write(path)
