"""Print how the subtype does in patients, and in whole cohorts, that were left out of every step of its fit.

python -m scripts.diagnosis.held_out DATA
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.neighbors import NearestCentroid

from pyaml_states.datasets._diagnosis_model import diagnosis_model
from pyaml_states.methods.diagnosis.figures import Figures, profile
from pyaml_states.methods.diagnosis.subtype import NO_CALL, OTHER, SUBTYPES, SURE, log_likelihoods, probabilities
from pyaml_states.tl._diagnosis._subtype import _classify

from . import cohorts, fit_subtype
from .cohorts import Data
from .fit_subtype import Labels
from .genes import Universe, markers

NAMED = list(SUBTYPES[:OTHER])
STUDIES = {"TARGET": ["TARGET"], "TCGA": ["TCGA", "TCGA panel"], "Beat AML": ["Beat AML"]}


def forms(data: Data, universe: Universe, name: str, samples: pd.Index) -> Iterator[tuple[str, pd.DataFrame]]:
    """The test samples as they are, and the children's also as another laboratory might give them."""
    counts = data.linear[name].loc[samples]
    own = counts.reindex(columns=universe.genes)
    yield name, own
    if name == "Beat AML":
        yield "Beat AML, as natural logarithms", own ** np.log(2)
    if name != "TARGET":
        return
    rng = np.random.default_rng(0)
    rpkm = own / np.exp2(universe.baseline.lengths[:, 1])
    yield "TARGET, as ln(FPKM + 1) taken for log2", (rpkm.div(rpkm.sum(axis=1), axis=0) * 3e5 + 1) ** np.log(2) - 1
    yield "TARGET, as TPM", own / np.exp2(universe.baseline.lengths[:, 0])
    yield "TARGET, at 0.5 million reads", own.div(counts.sum(axis=1), axis=0).mul(5e5).transform(rng.poisson)
    yield "TARGET, on Beat AML's genes", own.filter(data.linear["Beat AML"].columns).reindex(columns=universe.genes)
    few = rng.choice(universe.genes[universe.on_panel], 200, replace=False)
    yield "TARGET, on 200 random genes", own[few].reindex(columns=universe.genes)


def nearest_centroid(universe: Universe, train: Labels, test: pd.DataFrame) -> pd.Series:
    """The simplest baseline, from the training cohorts that have nearly all of the test's genes."""
    genes = test.columns[universe.on_panel & test.notna().all()]
    tables = [universe.levels[name].loc[own.index, genes].assign(label=own) for name, own in train.items()]
    known = pd.concat([table for table in tables if table.notna().to_numpy().mean() > 0.9]).dropna(axis=1)
    labels = known.pop("label")
    return pd.Series(NearestCentroid().fit(known, labels).predict(test[known.columns]), test.index)


def predict(data: Data, train: Labels, test: Labels) -> pd.DataFrame:
    universe = Universe(data, {name: own.index for name, own in train.items()})
    shipped = diagnosis_model()[1]  # for the parts that the subtype does not read
    model = fit_subtype.fit(universe, train)
    figures = Figures(universe.baseline, markers(universe), shipped.checks, model, shipped.drugs)
    tables = []
    for name, truth in test.items():
        for form, values in forms(data, universe, name, truth.index):
            found = profile(figures, values.to_numpy(float), sequenced=True)
            result = _classify(figures, found)
            chances = np.nan_to_num(result[:, 1 : 1 + len(SUBTYPES)])
            best = np.array(SUBTYPES)[chances.argmax(axis=1)]
            table = pd.DataFrame({"form": form, "truth": truth, "best": best, "chance": chances.max(axis=1)})
            table["call"] = table["best"].where(table["chance"] >= SURE, NO_CALL)
            table["reason"] = result[:, 0]
            # The discriminant alone, without the rules on lineage and little leukaemia.
            chances = probabilities(model, log_likelihoods(model, found.levels)[0])
            table["alone"] = np.where(chances.max(axis=1) >= SURE, np.array(SUBTYPES)[chances.argmax(axis=1)], NO_CALL)
            table["centroid"] = nearest_centroid(universe, train, universe.normalised(values))
            tables.append(table)
    return pd.concat(tables)


def accuracy(table: pd.DataFrame) -> dict[str, str]:
    has_one = table["truth"].isin(NAMED)
    found = {"n": str(len(table)), "no call": f"{np.mean(table['call'] == NO_CALL):.0%}"}
    found["withheld by rule"] = str(np.sum(table["reason"] > 0))
    for column in ("call", "alone", "centroid"):
        named = table[column].isin(NAMED)
        right = np.sum(named & (table[column] == table["truth"]))
        found[f"{column}: right"] = f"{right}/{named.sum()} {right / named.sum():.0%}"
        found[f"{column}: found"] = f"{right}/{has_one.sum()} {right / has_one.sum():.0%}"
    return found


def report(title: str, table: pd.DataFrame) -> None:
    rows = {form: accuracy(own) for form, own in table.groupby("form", sort=False)}
    print(f"\n{title}\n{pd.DataFrame(rows).T.to_string()}")
    judged = table[table["form"].isin(cohorts.FILES) & (table["chance"] > 0)]
    bins = pd.cut(judged["chance"], [0, 0.5, SURE, 0.9, 1])
    judged = judged.assign(right=judged["best"] == judged["truth"]).groupby(bins, observed=True)
    print(judged.agg(n=("right", "size"), probability=("chance", "mean"), right=("right", "mean")).round(2))


def main(data: Data) -> tuple[pd.DataFrame, pd.DataFrame]:
    by_patient = pd.concat([predict(data, train, test) for train, test in fit_subtype.folds(data.labels)])
    report("Leaving out patients", by_patient)
    for name in data.labels:
        own = by_patient[by_patient["form"] == name]
        confusion = pd.crosstab(own["truth"], own["call"]).reindex(index=SUBTYPES, columns=[*SUBTYPES, NO_CALL])
        print(f"\n{name}\n{confusion.fillna(0).astype(int).to_string()}")

    tables = []
    for names in STUDIES.values():
        train = {name: own for name, own in data.labels.items() if name not in names}
        tables.append(predict(data, train, {name: data.labels[name] for name in names}))
    report("Leaving out the whole study", pd.concat(tables))
    return by_patient, pd.concat(tables)


if __name__ == "__main__":
    main(cohorts.load(Path(sys.argv[1])))
