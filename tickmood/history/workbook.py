"""The sheets of a spreadsheet, as text."""

import io
import re
import zipfile
from collections.abc import Iterator

import fastexcel
import polars as pl

from tickmood.core.errors import TickmoodError

MAX_CELLS = 50_000_000
_EXTENT = re.compile(rb'<dimension ref="(?:\w+:)?([A-Z]{1,3})(\d+)"')


def read_sheets(data: bytes, name: str) -> Iterator[tuple[str, pl.DataFrame]]:
    """Each visible sheet's name and cells, with row 1 first."""
    try:
        _check_extents(data, name)
        book = fastexcel.read_excel(data)
        for title in book.sheet_names:
            sheet = book.load_sheet(title, header_row=None, skip_rows=0, dtypes="string")
            if sheet.visible == "visible" and sheet.width:
                yield title, sheet.to_polars()
    except (fastexcel.FastExcelError, zipfile.BadZipFile) as error:
        cause = str(error).splitlines()[0]
        raise TickmoodError(f"{name} cannot be opened ({cause}); save it again as xlsx.") from None


def _check_extents(data: bytes, name: str) -> None:
    """A sheet is loaded as a full rectangle, however few of its cells are filled."""
    if not data.startswith(b"PK"):
        return
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        for member in archive.namelist():
            with archive.open(member) as stream:
                extent = _EXTENT.search(stream.read(4096))
            if extent and _column_number(extent[1]) * int(extent[2]) > MAX_CELLS:
                raise TickmoodError(
                    f"{name} has a sheet that spans over {MAX_CELLS:,} cells; save it as CSV."
                )


def _column_number(letters: bytes) -> int:
    return sum(26**place * (letter - 64) for place, letter in enumerate(reversed(letters)))
