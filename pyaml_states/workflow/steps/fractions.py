from functools import partial
from typing import Literal

import pandas as pd
from anndata import AnnData

from ... import datasets, io, pl, tl
from ..._clinical import obs
from ...tl._deconvolution import has_donors, is_hemlin9
from ..step import Analysis, Figure, Finding, Section, SkipStep, Step, Table
from ..wording import listed

N_PERM = 500
N_MIXTURES = 30


def summary(table: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame({"mean": table.mean(), "median": table.median(), "lowest": table.min(), "highest": table.max()})


def unreliable_text(adata: AnnData, name: str) -> str:
    n_poor = (~adata.obs[f"{name}_reliable"]).sum()
    return f"{n_poor} of the {adata.n_obs} samples fit poorly; the table of samples marks them as unreliable."


def own_signature(analysis: Analysis) -> Section:
    adata = analysis.adata
    options = analysis.options
    signature = options.signature
    if signature is None:
        raise SkipStep("Pass --signature for the fractions of your own cell types.")
    if not isinstance(signature, pd.DataFrame):
        signature = io.read_signature(signature, unit=options.signature_unit, decimal=options.decimal)
    # On known mixtures the weighted solver errs least, but LSCA's weights were trained on ν-SVR's fractions.
    section = _deconvolve(analysis, signature, "svr" if is_hemlin9(signature) else "weighted", "the given signature")
    section.findings.append(_commonest(analysis))
    caption = "Each sample’s fractions. They are shares of the signature’s cell types only."
    section.blocks.append(Figure(caption, partial(pl.fractions, adata)))
    if options.group:
        by_group = partial(pl.fractions_by_group, adata, options.group)
        section.blocks.append(Figure(f"Fractions by {options.group}.", by_group))
    return section


def hemlin9(analysis: Analysis) -> Section:
    if analysis.options.signature is not None:
        raise SkipStep("The given signature takes HemLin9’s place. Leave out --signature for LSCA.")
    if not analysis.human:
        raise SkipStep("LSCA’s signature, HemLin9, needs human genes. Pass --gene-map to translate the IDs.")
    signature = datasets.hemlin9()
    if (found := analysis.count_measured(signature.index.tolist(), aliases=True)) < len(signature) / 2:
        raise SkipStep(f"Only {found} of HemLin9’s {len(signature)} genes are measured. Give a genome-wide matrix.")
    analysis.require_linear()
    section = _deconvolve(analysis, signature, "svr", "the HemLin9 signature (Han et al. 2024)")
    section.blocks.insert(
        0,
        "The LSCA score is a weighted sum of these fractions, and they have no other use. HemLin9 has no monocytes, "
        "lymphocytes or mature erythroid cells, and its “blast” fraction does not follow counted blasts. For what is "
        "in the samples, see Composition.",
    )
    return section


def _deconvolve(analysis: Analysis, signature: pd.DataFrame, method: Literal["svr", "weighted"], title: str) -> Section:
    adata = analysis.adata
    n_boot = N_MIXTURES if has_donors(signature) else 0
    tl.deconvolve(adata, signature, method=method, n_perm=N_PERM, n_boot=n_boot, layer=analysis.options.layer)
    params = adata.uns["deconvolve"]["params"]
    fit = f"{params['n_genes']} of the {len(signature)} genes of {title} were used."
    if not adata.obs["fractions_reliable"].all():
        fit += f" {unreliable_text(adata, 'fractions')}"
    blocks: list[str | Figure | Table] = [
        fit,
        Figure(
            "Quality of fit. Samples in grey are unreliable.", partial(pl.fit_quality, adata), (7.5, 2.8), folded=True
        ),
        Table("Fractions over all samples", summary(obs.table(adata, "fractions")), folded=True),
    ]
    return Section([], blocks)


def _commonest(analysis: Analysis) -> Finding:
    counted = analysis.patients & analysis.adata.obs["fractions_reliable"].to_numpy()
    n_poor = int((analysis.patients & ~counted).sum())
    if not counted.any():
        return Finding("No sample fits the given signature, so no fractions are reliable.", n=n_poor)
    means = obs.table(analysis.adata, "fractions")[counted].mean().nlargest(3)
    details = []
    if not analysis.patients.all():
        details.append("The controls are left out.")
    if n_poor:
        details.append(f"Left out as unreliable: {n_poor}.")
    commonest = listed(f"{kind} ({share:.0%} on average)" for kind, share in means.items())
    return Finding(f"The commonest cell types are {commonest}.", n=int(counted.sum()), detail=" ".join(details))


_WRITES = r"fractions_(r|rank_r|rmse|p|reliable)|fractions(_low|_high)?:.+"
_TERMS = (
    ("HemLin9", "HemLin9", "The signature of nine sorted cell types from which LSCA is computed."),
    ("HSC", "HSC", "Haematopoietic stem cell."),
    ("MPP", "MPP", "Multipotent progenitor."),
    ("LMPP", "LMPP", "Lymphoid-primed multipotent progenitor."),
    ("CMP", "CMP", "Common myeloid progenitor."),
    ("GMP", "GMP", "Granulocyte–monocyte progenitor."),
    ("MEP", "MEP", "Megakaryocyte–erythroid progenitor."),
    ("AML_blast", "AML_blast", "HemLin9’s sorted blasts. This fraction does not follow counted blasts."),
    ("RApos", "RApos", "In HemLin9, the progenitors that carry CD45RA."),
    ("LSC", "LSC", "Leukaemic stem cell."),
    ("LPC", "LPC", "Leukaemic progenitor cell."),
)  # fmt: skip
OWN_SIGNATURE = Step("Cell-type fractions", own_signature, "Composition", 20, writes=_WRITES, options=("signature",))
LSCA_INPUT = Step("LSCA’s input", hemlin9, "Outcome", 110, writes=_WRITES, terms=_TERMS)
