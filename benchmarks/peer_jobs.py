"""The peers' side of the comparisons. It runs in their environments, so it imports nothing of ours.

Each job takes and returns arrays. Matrices are samples × genes, and ``members`` is sets × genes.
"""

import os
import sys
import time
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

import numpy as np

THREADS = int(os.environ.get("THREADS", "1"))
Result = dict[str, Any]


def timed(work: Callable[[], Any], repeats: int) -> tuple[Any, float]:
    """The result, and the CPU time of the quickest run."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        result = work()
        times.append(time.process_time() - start)
    return result, min(times)


def cibersort(mixtures: np.ndarray, signature: np.ndarray) -> Result:
    """iobrx's Rust solver, on the signature's genes alone, without permutations or quantile normalisation."""
    import pandas as pd
    from iobrx._fast.cibersort_fast import cibersort_fast  # its public function takes no signature but LM22

    genes = [f"g{i}" for i in range(len(signature))]
    options = {"perm": 0, "QN": False, "n_threads": THREADS, "lm22_df": pd.DataFrame(signature, genes)}
    table = pd.DataFrame(mixtures.T, genes)
    cibersort_fast(table.iloc[:, :1], **options)
    result, seconds = timed(lambda: cibersort_fast(table, **options), 1)
    return {"fractions": result.to_numpy(float)[:, : signature.shape[1]], "seconds": seconds}


def ssgsea(values: np.ndarray, members: np.ndarray) -> Result:
    """iobrx's Rust core, without the checks and tables around it."""
    from iobrx._rust import ssgsea_core

    by_gene = np.ascontiguousarray(values.T)
    sets = [(f"{i:05}", np.flatnonzero(row).tolist()) for i, row in enumerate(members)]
    options = {"weight": 0.25, "min_size": 5, "max_size": 5000, "sample_norm": 1, "correl_type": 0}
    result, seconds = timed(lambda: ssgsea_core(by_gene, sets, **options, n_threads=THREADS), 5)
    return {"scores": np.reshape(result["nes"], (len(values), len(sets))), "seconds": seconds}


def gsva(values: np.ndarray, members: np.ndarray) -> Result:
    import decoupler
    import pandas as pd

    table = pd.DataFrame(values).rename(index="s{}".format, columns="g{}".format)
    sets, genes = np.nonzero(members)
    net = pd.DataFrame({"source": [f"{i:05}" for i in sets], "target": table.columns[genes]})
    decoupler.mt.gsva(table[:5], net[sets < 2])  # compiles
    (scores, _), seconds = timed(lambda: decoupler.mt.gsva(table, net), 1)
    return {"scores": scores.loc[table.index].sort_index(axis=1).to_numpy(), "seconds": seconds}


def cox(formula: np.ndarray, **columns: np.ndarray) -> Result:
    from survival.r_api import coxph, model_summary

    data = {name: values.tolist() for name, values in columns.items()}
    _, seconds = timed(lambda: [model_summary(coxph(str(formula), data)) for _ in range(50)], 5)
    return {"coef": coxph(str(formula), data).coefficients, "seconds": seconds / 50}


def rectangle(cells: np.ndarray, types: np.ndarray, mixtures: np.ndarray) -> Result:
    """The fractions are of the types in alphabetical order, and add up to 1."""
    import pandas as pd
    import rectanglepy
    from anndata import AnnData

    reference = AnnData(cells, obs={"cell_type": types})
    bulks = pd.DataFrame(mixtures, columns=reference.var_names).rename(index=str)
    # One step starts processes whatever n_cpus is. Their time is not counted, so building takes longer than this.
    signature, building = timed(
        lambda: rectanglepy.pp.build_rectangle_signatures(reference, bulks=bulks, n_cpus=THREADS), 1
    )
    # The truth is each type's share of the RNA, not of the cells, and no type is unknown.
    options = {"correct_mrna_bias": False, "correct_unknown_fraction": False, "n_cpus": THREADS}
    (found, _), seconds = timed(lambda: rectanglepy.tl.deconvolution(signature, bulks, **options), 1)
    fractions = found[np.unique(types)].to_numpy()
    return {"fractions": fractions / fractions.sum(axis=1, keepdims=True), "seconds": seconds, "building": building}


if __name__ == "__main__":
    package, job = sys.argv[1:]
    np.savez("output.npz", name=f"{package} {version(package)}", **globals()[job](**np.load("input.npz")))
