import pytest

import pyaml_states as aml
from tests.helpers import DAYS, close, tsv


@pytest.mark.parametrize("name", ["gse37642", "tcga", "beataml"])
def test_cohorts_and_scores(data, name):
    adata, expected = aml.datasets.lsca_cohort(name), tsv(data / f"lsca/table_{name}.tsv.gz")
    aml.tl.score(adata, "lsca")
    columns = ["lsca", "os_days", "os_event", "age"]
    close(adata.obs[columns], expected.loc[adata.obs_names, columns], 1e-6)


@pytest.mark.parametrize("engine", ["native", pytest.param("r", marks=pytest.mark.r("survival"))])
@pytest.mark.parametrize(
    ("name", "p", "n", "ratio", "n_adjusted"),
    [
        ("tcga", "3.2507e-04", 167, [2.1654, 1.4024, 3.3434], 165),
        ("beataml", "4.2878e-03", 408, [1.2039, 1.0152, 1.4278], 406),
    ],
)
def test_validation(data, engine, name, p, n, ratio, n_adjusted):
    adata = aml.datasets.lsca_cohort(name)
    aml.tl.score(adata, "lsca")
    options = {**DAYS, "engine": engine, "subject": False}  # the paper counts specimens
    test = aml.tl.logrank(adata, "lsca", **options).iloc[0]
    model = aml.tl.cox(adata, ["lsca", "age_60", "sex", "risk"], **options).loc["lsca"]
    assert (f"{test['p_value']:.4e}", test["n"], model["n"]) == (p, n, n_adjusted)
    close(model[["hr", "ci_low", "ci_high"]], ratio, 5e-5)


@pytest.mark.r("glmnet")
def test_training_gives_the_five_weights(data):
    adata = aml.datasets.lsca_cohort("gse37642")
    table = aml.tl.lasso_cox(adata, **DAYS, n_outer=0, rng=123)
    expected = aml.datasets.score_weights("lsca")
    assert set(table.index[table["coef"] != 0]) == set(expected.index)
    # The published digits are where glmnet 4's solver stops. glmnet 5 has another, so it can only come near them.
    authors_solver = adata.uns["lasso_cox"]["versions"]["glmnet"].startswith("4.")
    close(table.loc[expected.index, "coef"], expected, 1e-6 if authors_solver else 0.02)
