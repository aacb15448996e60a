"""Gene symbols that a spreadsheet has turned into dates."""

from collections import Counter

from .._core.errors import format_names, warn
from ..pp import DATE_SYMBOLS, month_and_day, species_of


def mend_dates(names: list[str]) -> list[str]:
    """Restore the symbols that can mean one gene. The rest are listed, and kept apart from one another."""
    dates = {name: date for name in names if not name.isalnum() and (date := month_and_day(name))}
    if not dates:
        return names
    mended = {name: DATE_SYMBOLS[date] for name, date in dates.items() if date in DATE_SYMBOLS}
    if species_of(names) == "mouse":
        mended = {name: symbol.capitalize() for name, symbol in mended.items()}
    left = [name for name in dates if name not in mended]
    warn(
        "A spreadsheet has turned gene symbols into dates."
        + (f" Restored: {format_names((f'{old} → {new}' for old, new in mended.items()), 30)}." if mended else "")
        + (f" These could each be several genes and are left as they are: {format_names(left, 30)}." if left else "")
    )
    seen: Counter[str] = Counter()
    result = []
    for name in names:
        seen[name] += 1
        result.append(f"{name} ({seen[name]})" if name in left and seen[name] > 1 else mended.get(name, name))
    return result
