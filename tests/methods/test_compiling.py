"""Compiled code: what `pyaml-states compile` covers, and who may call it."""

import ast
import importlib
import subprocess
import sys
from pathlib import Path

import pyaml_states

PACKAGE = Path(pyaml_states.__file__).parent
KERNELS = {"kernel", "fast_kernel"}
HELPERS = {"helper", "fast_helper"}
COMPILED = {*KERNELS, *HELPERS, "inline_kernel"}


def modules():
    for path in sorted(PACKAGE.rglob("*.py")):
        name = ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)
        yield name, ast.parse(path.read_text(encoding="utf-8"))


def has_decorator(node, names):
    return any(getattr(decorator, "id", None) in names for decorator in getattr(node, "decorator_list", []))


def test_precompiling_uses_every_kernel():
    """In a process of its own, where no other test has used one."""
    kernels = [
        f"{module}:{node.name}" for module, tree in modules() for node in tree.body if has_decorator(node, KERNELS)
    ]
    kernels = [name for name in kernels if "histograms" not in name]  # only references of format 2 have those
    script = (
        "import pkgutil, sys; from pyaml_states.workflow.precompile import precompile; list(precompile()); "
        "print([name for name in sys.argv[1:] if not pkgutil.resolve_name(name).signatures])"
    )
    assert len(kernels) > 20
    assert subprocess.check_output([sys.executable, "-c", script, *kernels], text=True).strip() == "[]"


def test_only_compiled_code_calls_a_helper():
    """A helper has no entry point for Python, so a call from there would crash."""
    trees = dict(modules())
    helpers = [
        (module, node.name) for module, tree in trees.items() for node in tree.body if has_decorator(node, HELPERS)
    ]
    functions = {id(getattr(importlib.import_module(module), name)) for module, name in helpers}
    assert functions
    for module, tree in trees.items():
        if module.endswith("__main__"):
            continue
        names = vars(importlib.import_module(module))
        for node in (inner for top in tree.body if not has_decorator(top, COMPILED) for inner in ast.walk(top)):
            if isinstance(node, ast.Name):
                assert id(names.get(node.id)) not in functions, (module, node.id)
            if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
                assert id(getattr(names.get(node.value.id), node.attr, None)) not in functions, (module, node.attr)
