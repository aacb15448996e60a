"""Tables as an Excel workbook (ECMA-376), written a column at a time. Nothing in it can be a formula."""

import math
import re
from collections.abc import Iterator, Mapping
from html import escape
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import pandas as pd

MAX_COLUMNS = 16_384
MAX_CHARACTERS = 32_767
_ROWS_AT_ONCE = 2000
_SCHEMAS = "http://schemas.openxmlformats.org"
_MAIN = f'xmlns="{_SCHEMAS}/spreadsheetml/2006/main"'
_RELATIONS = f"{_SCHEMAS}/officeDocument/2006/relationships"
_DECLARATION = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
# What XML cannot hold is spelt _xHHHH_, and so is the underscore of text that looks like that.
_SPELT = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_FONT = '<sz val="11"/><name val="Calibri"/><family val="2"/>'
_STYLES = (  # style 1 is bold
    f'<styleSheet {_MAIN}><fonts count="2"><font>{_FONT}</font><font><b/>{_FONT}</font></fonts>'
    '<fills count="2"><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill>'
    '</fills><borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>'
    '<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>'
    '<cellXfs count="2"><xf numFmtId="0" fontId="0" fillId="0" borderId="0" xfId="0"/>'
    '<xf numFmtId="0" fontId="1" fillId="0" borderId="0" xfId="0" applyFont="1"/></cellXfs>'
    '<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>'
)
_FROZEN = (
    '<sheetViews><sheetView workbookViewId="0">'
    '<pane xSplit="1" ySplit="1" topLeftCell="B2" activePane="bottomRight" state="frozen"/></sheetView></sheetViews>'
)


def write_xlsx(sheets: Mapping[str, pd.DataFrame], path: Path) -> None:
    """A sheet for each table, without its index. The headings and the first column stay in view."""
    files = [f"worksheets/sheet{number}.xml" for number in range(1, len(sheets) + 1)]
    parts = dict.fromkeys(files, "worksheet") | {"styles.xml": "styles"}
    with ZipFile(path, "w", ZIP_DEFLATED, compresslevel=1) as book:
        book.writestr("[Content_Types].xml", _DECLARATION + _content_types(parts | {"workbook.xml": "sheet.main"}))
        book.writestr("_rels/.rels", _DECLARATION + _relations({"xl/workbook.xml": "officeDocument"}))
        book.writestr("xl/workbook.xml", _DECLARATION + _workbook(list(sheets)))
        book.writestr("xl/_rels/workbook.xml.rels", _DECLARATION + _relations(parts))
        book.writestr("xl/styles.xml", _DECLARATION + _STYLES)
        for file, table in zip(files, sheets.values(), strict=True):
            with book.open(f"xl/{file}", "w") as sheet:
                sheet.writelines(text.encode() for text in _sheet(table))


def _content_types(parts: Mapping[str, str]) -> str:
    vendor = "application/vnd.openxmlformats"
    types = "".join(
        f'<Override PartName="/xl/{file}" ContentType="{vendor}-officedocument.spreadsheetml.{kind}+xml"/>'
        for file, kind in parts.items()
    )
    return (
        f'<Types xmlns="{_SCHEMAS}/package/2006/content-types">'
        f'<Default Extension="rels" ContentType="{vendor}-package.relationships+xml"/>'
        f'<Default Extension="xml" ContentType="application/xml"/>{types}</Types>'
    )


def _relations(parts: Mapping[str, str]) -> str:
    links = "".join(
        f'<Relationship Id="rId{number}" Type="{_RELATIONS}/{kind}" Target="{file}"/>'
        for number, (file, kind) in enumerate(parts.items(), 1)
    )
    return f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">{links}</Relationships>'


def _workbook(names: list[str]) -> str:
    taken: set[str] = set()
    sheets = "".join(
        f'<sheet name="{escape(_sheet_name(name, taken))}" sheetId="{number}" r:id="rId{number}"/>'
        for number, name in enumerate(names, 1)
    )
    views = "<bookViews><workbookView/></bookViews>"
    return f'<workbook {_MAIN} xmlns:r="{_RELATIONS}">{views}<sheets>{sheets}</sheets></workbook>'


def _sheet_name(name: str, taken: set[str]) -> str:
    """Excel takes 31 characters, and not these."""
    name = re.sub(r"[\\/*?:\[\]'\x00-\x1f]", "_", name)[:31]
    if name.lower() in taken:
        name = f"{name[:27]} {len(taken)}"
    taken.add(name.lower())
    return name


def _sheet(table: pd.DataFrame) -> Iterator[str]:
    letters = [_letters(position) for position in range(table.shape[1])]
    width = min(50, 4 + max((len(str(cell)) for cell in table.iloc[:200, 0]), default=8))
    yield (
        f'{_DECLARATION}<worksheet {_MAIN}><dimension ref="A1:{letters[-1]}{len(table) + 1}"/>{_FROZEN}'
        f'<cols><col min="1" max="1" width="{width}" customWidth="1"/></cols><sheetData><row r="1">'
    )
    yield "".join(f'<c r="{letter}1" s="1" {_text(str(name))}' for letter, name in zip(letters, table, strict=True))
    yield "</row>"
    for start in range(0, len(table), _ROWS_AT_ONCE):
        block = table.iloc[start : start + _ROWS_AT_ONCE].to_numpy(object, na_value=None)
        rows = [str(start + 2 + row) for row in range(len(block))]
        columns = [_cells(letter, rows, values) for letter, values in zip(letters, block.T.tolist(), strict=True)]
        yield "".join(f'<row r="{row}">{"".join(cells)}</row>' for row, *cells in zip(rows, *columns, strict=True))
    yield "</sheetData></worksheet>"


def _letters(position: int) -> str:
    """0 is A, and 26 is AA."""
    before, last = divmod(position, 26)
    return (_letters(before - 1) if before else "") + chr(ord("A") + last)


def _cells(letter: str, rows: list[str], values: list[Any]) -> list[str]:
    return [
        "" if value is None else f'<c r="{letter}{row}" {_content(value)}'
        for row, value in zip(rows, values, strict=True)
    ]


def _content(value: Any) -> str:
    """A cell's markup, from after its address."""
    if isinstance(value, bool):
        return f't="b"><v>{value:d}</v></c>'
    if isinstance(value, (float, int)) and math.isfinite(value):
        return f"><v>{value:.16g}</v></c>"
    return _text(str(value))


def _text(text: str) -> str:
    spelt = _SPELT.sub(lambda found: f"_x{ord(found[0]):04X}_", text[:MAX_CHARACTERS])
    return f't="inlineStr"><is><t xml:space="preserve">{escape(spelt, quote=False)}</t></is></c>'
