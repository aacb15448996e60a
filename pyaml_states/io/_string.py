"""STRING's protein links in, and networks out for Cytoscape."""

import io
import re
from typing import Any

import pandas as pd

from .._core.arguments import check_numbers
from .._core.errors import InputError, format_names
from .._core.files import existing
from ._gene_map import read_gene_map
from ._source import FilePath, read_text
from ._write import whole_file


def read_string(links: FilePath, *, info: FilePath | None = None, min_score: float = 0.4) -> pd.DataFrame:
    """Read a STRING download (``protein.links``, with its ``protein.info`` for the names) or the website's TSV export.

    Parameters
    ----------
    links
        The file of links.
    info
        The file that gives each protein's gene; needed where the links name proteins by ID.
    min_score
        The least combined score of a link that is kept.

    Returns
    -------
    A row per link with a combined score, from 0 to 1, of at least ``min_score``: ``gene1``, ``gene2`` and ``score``.
    """
    check_numbers(min_score=min_score)
    path = existing(links)
    text = read_text(path)
    try:
        first = pd.read_csv(io.BytesIO(text), sep=r"\s+", nrows=200)
    except ValueError:  # it is empty, or no table
        first = pd.DataFrame()
    if "combined_score" not in first or first.shape[1] < 3:
        raise InputError(
            f"{path.name} is not a STRING links file: it needs two columns of proteins and 'combined_score'."
        )
    scale = 1000 if first["combined_score"].max() > 1 else 1
    columns = [*first.columns[:2], "combined_score"]
    chunks = pd.read_csv(io.BytesIO(text), sep=r"\s+", usecols=columns, keep_default_na=False, chunksize=1_000_000)
    table = pd.concat(chunk[chunk["combined_score"] >= min_score * scale] for chunk in chunks)
    table = table[columns].set_axis(["gene1", "gene2", "score"], axis=1)
    if info is not None:
        names = read_gene_map(info).to_dict()
        table = table.assign(gene1=table["gene1"].map(names), gene2=table["gene2"].map(names)).dropna()
    elif re.match(r"\d+\.", str(first.iloc[0, 0])):
        raise InputError(
            f"{path.name} names proteins by ID ({format_names(first.iloc[:1, 0])}). Pass STRING's protein.info file "
            "as info=."
        )
    return table.assign(score=table["score"] / scale).reset_index(drop=True)


def write_graphml(network: Any, path: FilePath) -> None:
    """Write a network, such as :func:`get.process_network` returns, for Cytoscape.

    Parameters
    ----------
    network
        A NetworkX graph.
    path
        The file to write.
    """
    import networkx

    with whole_file(path) as draft:
        networkx.write_graphml(network, draft, named_key_ids=True)
