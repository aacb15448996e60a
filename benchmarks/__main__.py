"""Run the benchmarks whose names are given, or all, with one thread on both sides."""

import os
import sys

for variable in ("OMP", "OPENBLAS", "MKL", "NUMBA", "RAYON"):
    os.environ[f"{variable}_NUM_THREADS"] = os.environ.get("THREADS", "1")


def main() -> None:
    import importlib
    import pkgutil
    import warnings

    import benchmarks

    warnings.simplefilter("ignore")
    modules = [module.name for module in pkgutil.iter_modules(benchmarks.__path__) if module.name.startswith("bench_")]
    for module in modules:
        if module.removeprefix("bench_") in sys.argv[1:] or not sys.argv[1:]:
            print(f"\n## {module.removeprefix('bench_')}", flush=True)
            importlib.import_module(f"benchmarks.{module}").main()


if __name__ == "__main__":
    main()
