"""Adding columns that follow from others to a Table, in the engine that holds the data."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import narwhals as nw

from fairreport.tables.table import Frame, Table, header_key


def with_columns(table: Table, sources: Sequence[int], added: Mapping[str, nw.Expr]) -> Table:
    """Add last columns that are computed from those at `sources`. Namesakes are renamed."""
    first, taken = len(table.columns), set(map(header_key, added))
    expressions = {str(position): value for position, value in enumerate(added.values(), first)}

    def fetch(positions: Sequence[int]) -> Frame:
        wanted = {str(p): expressions[str(p)] for p in positions if p >= first}
        if not wanted:
            return table.fetch(positions)
        frame = table.fetch(sorted({*sources, *(p for p in positions if p < first)}))
        return frame.with_columns(**wanted).select(*map(str, positions))

    def copies(positions: Sequence[int]) -> list[list[str]]:
        own = dict.fromkeys([*(p for p in positions if p < first), *sources])
        return table.copies(list(own)) if table.copies else []

    names = (f"{n} (in the file)" if header_key(n) in taken else n for n in table.columns)
    return replace(table, columns=(*names, *added), fetch=fetch, copies=copies)


def without_columns(table: Table, dropped: Sequence[int]) -> Table:
    """Remove columns whose meaning has passed to others, so that no check reads them again."""
    kept = [position for position in range(len(table.columns)) if position not in dropped]

    def fetch(positions: Sequence[int]) -> Frame:
        frame = table.fetch([kept[position] for position in positions])
        return frame.select(nw.col(str(kept[p])).alias(str(p)) for p in positions)

    def copies(positions: Sequence[int]) -> list[list[str]]:
        return table.copies([kept[position] for position in positions]) if table.copies else []

    columns = tuple(table.columns[position] for position in kept)
    return replace(table, columns=columns, fetch=fetch, copies=copies)
