"""Reads the cells of an .xlsx workbook as the text that they stand for."""

import contextlib
import datetime
import io
import warnings
import zipfile
from pathlib import Path
from typing import Any

from ..host import MEGABYTE, MetrixError, find_module

LARGEST_UNPACKED = 64 * MEGABYTE

Lines = list[tuple[str, list[str]]]  # where each row is, and its cells


def cell_text(cell: Any) -> str:
    """In full, however narrow its column. A number keeps its leading zeros or its percent sign."""
    content, shown = cell.value, cell.number_format or ""
    if isinstance(content, datetime.datetime):
        has_time = "h" in shown.lower() or content.time() != datetime.time()
        # It is stored as a fraction of a day, so 17:00 may come back as 16:59:59.999.
        rounded = content + datetime.timedelta(seconds=0.5)
        return f"{rounded:%Y-%m-%d %H:%M:%S}" if has_time else f"{content:%Y-%m-%d}"
    if isinstance(content, (int, float)) and "%" in shown:
        return f"{100 * content:g}%"
    if isinstance(content, (int, float)):
        return f"{content:.15g}".zfill(len(shown) if set(shown) == {"0"} else 0)
    return "" if content is None else str(content)


def read_workbook(path: Path, data: bytes) -> dict[str, Lines]:
    """The sheets that are not hidden, by title. A formula gives the value that it last had."""
    openpyxl, sheets = find_module("openpyxl"), {}
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as packed:
            if sum(entry.file_size for entry in packed.infolist()) > LARGEST_UNPACKED:
                raise ValueError(f"it unpacks to over {LARGEST_UNPACKED // MEGABYTE} MB")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # they are about styles and charts
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            with contextlib.closing(book):
                for sheet in (each for each in book.worksheets if each.sheet_state == "visible"):
                    sheet.reset_dimensions()  # some programs write wrong ones
                    sheets[sheet.title] = [(f"{path}:{sheet.title}:{number}", list(map(cell_text, row)))
                                           for number, row in enumerate(sheet.rows, 1)]
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise
        raise MetrixError(f"{path} cannot be read as a workbook ({error}); save it as CSV or .xlsx") from None
    return sheets
