"""New samples, placed in a reference."""

import re
from datetime import date
from pathlib import Path

from .. import get, io, pp
from .._core import store
from .._core.errors import InputError
from .._version import __version__
from ..reference import Reference
from . import cards, load, outputs, tables
from .options import Options
from .report import TEMPLATES
from .run import MAX_CARDS, Tell, collected_warnings

FILES = ("report.html", "results.h5ad", "samples.tsv", "card_[0-9]*_*.html")
N_BOOT = 200


def predict(reference_path: Path, expression: Path, out: Path, options: Options, tell: Tell) -> None:
    if any((out / name).exists() for name in ("reference.h5ad", "results.xlsx")):
        raise InputError(f"{out} holds a cohort's results. Choose another --out for the new samples.")
    outputs.check(out, FILES, options.overwrite, inputs=[reference_path, expression])
    reference = Reference.load(reference_path)
    with collected_warnings(tell):
        adata = io.read(
            expression,
            scale=options.scale,
            unit=options.unit,
            layer=options.layer,
            transpose=options.transpose,
            decimal=options.decimal,
        )
        if adata.n_obs > MAX_CARDS:
            raise InputError(
                f"predict writes cards for up to {MAX_CARDS:,} samples. For more, use aml.Reference.apply."
            )
        load.discard_results(adata)
        ends = ("", "_group", "_degree_only")
        load.set_aside(adata, {part["name"] + end for part in reference.parts.values() for end in ends})
        if options.gene_map:
            pp.map_genes(adata, mapping=io.read_gene_map(options.gene_map))
        reference.apply(adata, layer=options.layer, n_boot=N_BOOT)
    made, template = cards.make(adata, reference), TEMPLATES.get_template("cards.html")
    common = {
        "n_samples": reference.n_samples,
        "today": date.today().isoformat(),
        "version": __version__,
        "simulated": store.noted(adata, "simulated"),
    }
    with outputs.staged(out, FILES) as folder:
        io.write(adata, folder / "results.h5ad")
        tables.write_tsv(get.samples(adata), folder / "samples.tsv", adata)
        (folder / "report.html").write_text(template.render(cards=made, **common), encoding="utf-8")
        for number, card in enumerate(made, 1):  # a file of its own, so that one can be sent on without the others
            name = re.sub(r"[^A-Za-z0-9-]+", "_", card.name)[:60]
            (folder / f"card_{number}_{name}.html").write_text(
                template.render(cards=[card], **common), encoding="utf-8"
            )
    tell("done", f"{adata.n_obs} sample(s), of which {adata.obs['out_of_range'].sum()} out of range")
