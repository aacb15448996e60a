"""The gene sets behind the two signatures of Yang et al. 2015, as in MSigDB 4.0."""

from typing import Literal

from .._core.errors import check_choice
from ..pp import BuiltIn

SIGNATURES = {
    "lsc-": {
        "GRAHAM_CML_QUIESCENT_VS_CML_DIVIDING_DN": "CDK1 CLC CPA3 CSTA HGF MPO MS4A3 NDC80 RNASE2 SPC25 TOP2A",
        "GENTLES_LEUKEMIC_STEM_CELL_DN": "ANLN CCL5 CCNA1 CD38 CLC CPA3 CSTA DDX53 DLGAP5 IL36B KIAA0101 MND1 MS4A3 "
        "OLFM4 RNASE2 RNASE3 "
        "SKA3 STAR ZWINT",
        "OHASHI_AURKA_TARGETS": "AURKA CDC25B CENPA DLGAP5 LATS2 MBD3",
    },
    "lsc+": {
        "WANG_RESPONSE_TO_FORSKOLIN_DN": "APPBP2 ATXN3 MAF MTERFD2 NAV1 PIAS1 SESN1 SLC30A7 ZBTB10",
        "MYLLYKANGAS_AMPLIFICATION_HOT_SPOT_2": "CCND2 ERC1 ETV6 KRAS ZNF384",
        "BYSTRYKH_SCP2_QTL": "DYNLL2 GGNBP2 KIF1C LOC728392 MPO PSMB6",
        "GAVIN_IL2_RESPONSIVE_FOXP3_TARGETS_DN": "GIMAP6 KIF1B STK38 TMIE YARS2",
    },
}


def yang_gene_sets(signature: Literal["lsc-", "lsc+"] | None = None) -> dict[str, list[str]]:
    """The gene sets of the two modules of Yang et al. 2015.

    Parameters
    ----------
    signature
        ``"lsc-"`` for the three sets of the 30-gene signature, or ``"lsc+"`` for the four of the 25-gene one. By
        default all seven.
    """
    check_choice("signature", signature, ("lsc-", "lsc+", None))
    names = list(SIGNATURES) if signature is None else [signature]
    return {name: BuiltIn(genes.split()) for own in names for name, genes in SIGNATURES[own].items()}


def yang_signature(signature: Literal["lsc-", "lsc+"]) -> list[str]:
    """The genes of a signature of Yang et al. 2015.

    Parameters
    ----------
    signature
        ``"lsc-"``, of cells without leukaemic stem cells, or ``"lsc+"``, of cells that are rich in them.

    Examples
    --------
    >>> len(aml.datasets.yang_signature("lsc-")), len(aml.datasets.yang_signature("lsc+"))
    (30, 25)
    """
    check_choice("signature", signature, ("lsc-", "lsc+"))
    return BuiltIn(sorted({gene for genes in yang_gene_sets(signature).values() for gene in genes}))
