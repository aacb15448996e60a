"""Human weights on a mouse's genes, through the installed command."""

import numpy as np
import pandas as pd

from tests.commands.process import run
from tests.helpers import close, tsv


def test_the_advice_to_use_orthologues(data, tmp_path):
    counts = pd.read_csv(data / "mouse/GSE96870_counts.csv.gz", index_col=0).iloc[:, :11]
    counts = counts[counts.sum(axis=1) > 0]
    counts.iloc[:, :10].to_csv(tmp_path / "cohort.csv")
    counts.iloc[:, 10:].to_csv(tmp_path / "new.csv")
    (tmp_path / "weights.csv").write_text("gene,weight\nTP53,1\nKIT,-0.5\n")
    sets = [[f"set{start}", "na", *counts.index[start : start + 50]] for start in range(0, 500, 50)]
    pd.DataFrame(sets).to_csv(tmp_path / "sets.gmt", sep="\t", header=False, index=False)
    cohort = ("run", "cohort.csv", "--weights", "weights.csv", "--gene-sets", "sets.gmt")
    assert "--to-human" in run(*cohort, "--out", "refused", folder=tmp_path, status=1)
    run(*cohort, "--to-human", "--out", "cohort", folder=tmp_path)
    run("predict", "cohort/reference.h5ad", "new.csv", "--out", "new", folder=tmp_path)
    logs = np.log2(counts / counts.sum() * 1e6 + 1)
    scores = pd.concat(tsv(tmp_path / name / "samples.tsv")["score"] for name in ("cohort", "new"))
    close(scores, logs.loc["Trp53"] - 0.5 * logs.loc["Kit"], 1e-4)
