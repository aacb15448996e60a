"""The weights of the published scores. The manual's page on methods says where each set comes from."""

from typing import Literal

import pandas as pd

from .._core.errors import check_choice

ScoreName = Literal["lsca", "lsc17", "plsc6", "aps", "linclass7"]

WEIGHTS = {
    "lsca": {"GMP": -2.1480989, "CMP": -1.6350980, "RApos": 0.3733158, "MEP": 0.4942520, "MPP": 4.5197050},
    "lsc17": {
        "DNMT3B": 0.0874, "ZBTB46": -0.0347, "NYNRIN": 0.00865, "ARHGAP22": -0.0138, "LAPTM4B": 0.00582,
        "MMRN1": 0.0258,
        "DPYSL3": 0.0284, "FAM30A": 0.0196, "CDK6": -0.0704, "CPXM1": -0.0258, "SOCS2": 0.0271, "SMIM24": -0.0226,
        "EMP1": 0.0146, "BEX3": 0.0465, "CD34": 0.0338, "AKR1C3": -0.0402, "ADGRG1": 0.0501,
    },
    "plsc6": {"DNMT3B": 0.189, "ADGRG1": 0.054, "CD34": 0.0171, "SOCS2": 0.141, "SPINK2": 0.109, "FAM30A": 0.0516},
    "aps": {
        "CD109": 0.103439048, "CALCRL": 0.100259195, "CPNE3": 0.098030944, "MBNL1": 0.082724702, "ZNF883": 0.076161262,
        "CCDC6": 0.069639173, "XYLB": 0.043183815, "TMEM273": 0.039548972, "AGRN": -0.007627419, "SAMD11": -0.037055078,
        "MICALL2": -0.057267696, "VSTM1": -0.070597079, "PPEF1-AS1": -0.077714874, "LOC100133091": -0.104276549,
        "ZSCAN25": -0.118225984, "CERKL": -0.136155589,
    },
    "linclass7": {
        "CDK6": 0.102538, "DNMT3B": 0.035447, "CPXM1": 0.030578, "ADGRG1": 0.014235, "LAPTM4B": 0.010607,
        "BEX3": 0.010586, "CD34": 0.006118,
    },
}  # fmt: skip
TITLES = {"lsca": "LSCA", "lsc17": "LSC17", "plsc6": "pLSC6", "aps": "APS", "linclass7": "LinClass-7"}
HEMLIN9_FINGERPRINT = 20507901.34  # see tl._mixtures.fingerprint


def score_weights(name: ScoreName) -> pd.Series:
    """The weights of a published score, by gene or cell type.

    Parameters
    ----------
    name
        ``"lsca"`` (on HemLin9 fractions); ``"lsc17"``, ``"plsc6"`` or ``"aps"`` (on log2 expression); or
        ``"linclass7"`` (on ln(1 + CPM)).

    Examples
    --------
    >>> len(aml.datasets.score_weights("lsc17"))
    17
    """
    check_choice("name", str(name).lower(), WEIGHTS)
    return pd.Series(WEIGHTS[name.lower()], name=name.lower())
