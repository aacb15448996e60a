"""Fit the models behind ``tl.check_samples``, ``tl.subtype`` and ``tl.drug_response``.

    python -m scripts.diagnosis.build DATA

DATA holds the files that ``cohorts.FILES`` lists, with each study's clinical table.
"""

import sys
from pathlib import Path

import numpy as np

from pyaml_states._core.types import Array
from pyaml_states.datasets._diagnosis_model import PATH
from pyaml_states.methods.diagnosis.figures import Figures

from . import cohorts, fit_drugs, fit_subtype
from .genes import Universe, check_genes, markers

POSITIONS = ("genes", "xist", "y", "weak", "inherited")  # the fields that point to genes


def on_used_genes(figures: Figures, universe: Universe) -> dict[str, Array]:
    """The arrays, without the genes that no part reads."""
    arrays = figures.to_arrays()
    pointers = [name for name in arrays if name.partition(".")[2] in POSITIONS]
    anchors = np.flatnonzero(figures.baseline.weight)
    used = np.unique(np.concatenate([anchors, universe.silent, *(arrays[name] for name in pointers)]))
    for name, values in arrays.items():
        if name in pointers:
            arrays[name] = np.searchsorted(used, values).astype(np.int16)
        elif values.dtype.kind == "f":
            values = values[used] if name.startswith("baseline") else values
            arrays[name] = values.astype(np.float16 if name == "subtype.factors" else np.float32)
    return {"genes": universe.genes[used].to_numpy(str), **arrays}


def main(data: cohorts.Data) -> None:
    universe = Universe(data, {name: own.index for name, own in data.labels.items()})
    figures = Figures(
        universe.baseline,
        markers(universe),
        check_genes(universe, data.target["patient"]),
        fit_subtype.fit(universe, data.labels),
        fit_drugs.fit(universe, data.auc),
    )
    arrays = on_used_genes(figures, universe)
    np.savez_compressed(PATH, **arrays)
    print(f"{len(arrays['genes'])} genes, {len(figures.subtype.genes)} of them for the subtype")
    print(f"Temperature {figures.subtype.temperature:.2f}; {PATH.stat().st_size / 1000:.0f} kB")


if __name__ == "__main__":
    main(cohorts.load(Path(sys.argv[1])))
