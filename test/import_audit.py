"""Finds every value of an XML source again in the tables of an import, under the right parent.

ElementTree reads the source. Of the import it trusts nothing but the keys, which number the
elements in document order, and for a lone table without keys the row path in its comment.
"""

import re
from collections import Counter
from datetime import date, datetime, time
from decimal import Decimal, InvalidOperation
from xml.etree import ElementTree

from psycopg.rows import dict_row

NIL = "{http://www.w3.org/2001/XMLSchema-instance}nil"


def local(name):
    return name.rpartition("}")[2]


def own_values(element):
    """(name, text) for each attribute and each stretch of text that is not blank."""
    texts = [("", text) for text in [element.text, *(child.tail for child in element)]]
    pairs = [*element.attrib.items(), *texts]
    return [(name, text) for name, text in pairs if text and text.strip() and name != NIL]


def readings(text):
    """The text, and what a column of another type may have made of it."""
    yield text
    text = text.strip()
    yield {"true": "true!", "false": "false!", "t": "true!", "f": "false!"}.get(text.lower())
    iso = re.sub(r" (?=[+-]\d{4}$)", "", text)
    for parse in (Decimal, datetime.fromisoformat, date.fromisoformat, time.fromisoformat):
        try:
            yield parse(iso)
        except (ValueError, InvalidOperation):
            continue


def flatten(cell, kind):
    if isinstance(cell, dict):
        cell, kind = list(cell.values()), "text"
    if isinstance(cell, list):
        return [value for item in cell for value in flatten(item, kind)]
    if cell is not None and kind.startswith("xml"):
        parts = ElementTree.fromstring(cell).iter()
        return [text for part in parts for _, text in own_values(part)]
    if isinstance(cell, bool):
        return [f"{cell}!".lower()]
    return [Decimal(repr(cell)) if isinstance(cell, float) else cell] * (cell is not None)


def select(roots, row_path):
    found = set()
    for alternative in row_path.split("|"):
        level = [roots]
        for step in alternative.split("/")[1:]:
            name = step.rpartition(":")[2]
            level = [child for one in level for child in one if name in ("*", local(child.tag))]
        found.update(level)
    return [element for root in roots for element in root.iter() if element in found]


class Row:
    def __init__(self, table, cells, kinds):
        self.table = table
        self.cells = cells
        self.values = {
            name: Counter(flatten(cell, kinds[name]))
            for name, cell in cells.items()
            if not name.endswith("_id") or not name.startswith("_")
        }

    def take(self, text):
        """The column that has this value, which is then used up; or None."""
        for reading in readings(text):
            for name, values in self.values.items():
                if reading is not None and values[reading] > 0:
                    values[reading] -= 1
                    return name
        return None

    def keeps_whole(self, element):
        """A recursive element within mixed content is a row too, but its place is in that value."""
        start = re.compile(rf"<(\w+:)?{local(element.tag)}[ />]")
        return any(start.search(str(cell)) for cell in self.cells.values())

    def contains(self, text):
        """Mixed content holds its texts within one value."""
        found = (value for values in self.values.values() for value in values)
        return any(isinstance(value, str) and text.strip() in value for value in found)


def read_rows(db, tables, roots, elements):
    rows = {}
    for table in tables:
        kinds = dict(
            db.execute(
                "SELECT attname, format_type(atttypid, NULL) FROM pg_attribute "
                "WHERE attrelid = %s::regclass AND attnum > 0",
                [table],
            )
        )
        casts = (f'"{n}"::{kind.replace("xml", "text")} AS "{n}"' for n, kind in kinds.items())
        query = f"SELECT {', '.join(casts)} FROM {table}"
        found = db.cursor(row_factory=dict_row).execute(query, prepare=False).fetchall()
        if "_id" in kinds:
            owners = [elements[cells["_id"] - 1] for cells in found]
        else:
            [(comment,)] = db.execute("SELECT obj_description(%s::regclass)", [table])
            owners = select(roots, comment.removeprefix("Rows of "))
        for owner, cells in zip(owners, found, strict=True):
            assert owner not in rows, (owner.tag, table, rows[owner].table)
            rows[owner] = Row(table, cells, kinds)
    return rows


def audit(db, tables, roots):
    """Returns {(table, column): the paths from the row that its values came by}."""
    elements = [element for root in roots for element in root.iter()]
    numbers = {element: number for number, element in enumerate(elements, 1)}
    rows = read_rows(db, tables, roots, elements)
    origins = {}
    waiting = [(root, None, ()) for root in roots]
    while waiting:
        element, owner, path = waiting.pop()
        if element in rows:
            keys = [v for k, v in rows[element].cells.items() if re.fullmatch(r"_\w+_id", k)]
            is_joined = owner is None or numbers[owner] in keys
            assert is_joined or rows[owner].keeps_whole(element), (element.tag, owner.tag)
            owner, path = element, ()
        for name, text in own_values(element):
            assert owner is not None, f"{element.tag} has no row around it"
            row = rows[owner]
            if column := row.take(text):
                origins.setdefault((row.table, column), set()).add((*path, name))
            else:
                is_field = name == "name" and re.sub(r"\W+", "_", text.lower()) in row.cells
                assert is_field or (name == "" and row.contains(text)), (path, name, text)
        waiting += [(child, owner, (*path, child.tag)) for child in element]
    return origins
