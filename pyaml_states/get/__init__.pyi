from ._results import samples, table

__all__ = ["samples", "table"]
