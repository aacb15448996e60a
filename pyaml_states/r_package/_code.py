"""A scrap of Python from a docstring, as an R user would type it."""

import ast
import json

_NAMES = {
    "adata": "se",
    "obs": "colData(se)",
    "var": "rowData(se)",
    "obsm": "se$obsm",
    "varm": "aml_varm(se)",
    "uns": "metadata(se)",
    "obs_names": "colnames(se)",
    "var_names": "rownames(se)",
    "layers": "assays(se)",
}
_CONSTANTS = {"None": "NULL", "True": "TRUE", "False": "FALSE"}


class _NoTwinError(Exception):
    """R has no plain form of this."""


def in_r(code: str) -> str:
    """What cannot be translated stays as it is."""
    try:
        return _translated(ast.parse(code).body[0])
    except (SyntaxError, IndexError, _NoTwinError):
        return code


def _translated(node: ast.AST | None) -> str:
    match node:
        case ast.Expr(value):
            return _translated(value)
        case ast.Assign([ast.Name(name)], value):
            return f"{name} = {_translated(value)}"
        case ast.Name(name) | ast.Attribute(ast.Name("adata"), name):
            return _NAMES.get(name, name)
        case ast.Subscript(table, key):
            return _translated(table) + _selection(key)
        case ast.List(items) | ast.Tuple(items):
            is_nested = any(isinstance(item, ast.List | ast.Tuple) for item in items)
            return f"{'list' if is_nested else 'c'}({', '.join(map(_translated, items))})"
        case ast.Dict(keys, values):
            pairs = [f"{_translated(key)} = {_translated(value)}" for key, value in zip(keys, values, strict=True)]
            return f"list({', '.join(pairs)})"
        case ast.Constant(str(text)):
            return json.dumps(text, ensure_ascii=False)
        case ast.Constant():
            return _CONSTANTS.get(ast.unparse(node), ast.unparse(node))
    raise _NoTwinError


def _selection(key: ast.AST) -> str:
    match key:
        case ast.Constant(str(name)) if name.isidentifier():
            return f"${name}"
        case ast.Constant(str()) | ast.Name():
            return f"[[{_translated(key)}]]"
    raise _NoTwinError  # a position, which R counts from 1
