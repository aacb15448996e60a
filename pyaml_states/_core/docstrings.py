"""The text of parameters that many functions share.

A docstring lists the parameter and gives ``{layer}`` as its description, with any words of its own after it.
"""

import re
import textwrap
from collections.abc import Callable
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])

SHARED = {
    "adata": "Samples as rows, genes as columns.",
    "layer": "The layer to read, by default ``X``.",
    "key_added": "The name under which the results are stored. Give another to keep an earlier call's results.",
    "key": "Which stored result to use: the ``key_added`` of its call. By default the latest.",
    "mask_obs": "The samples to use: True or False for each, or such a column of ``obs``. By default all.",
    "copy": "Return an annotated copy, and leave ``adata`` as it is.",
    "rng": "The seed, or a NumPy generator, for the random draws.",
    "groupby": "The column of ``obs`` that holds the groups, or a gene, whose halves are ``low`` and ``high``.",
    "subject": """The patient's column, where patients have several samples. By default it is the one that
        :func:`get.clinical` shows; ``False`` counts samples as independent.""",
    "timepoint": "The column of ``obs`` that holds the time of each visit.",
    "time": """The column of ``obs`` with the time to the event or to last follow-up. Of two columns, the first is the
        time of death and the second that of last follow-up. Columns of dates begin with the start's.""",
    "event": "The column of ``obs`` that says whether the event came, such as 1 and 0, or Dead and Alive.",
    "event_value": """The value of ``event``, or a list of them, that counts as the event. Every other value is then
        censored. Needed for unclear codes, such as 1 and 2.""",
    "strata": "Columns, such as a batch, whose groups each get their own baseline hazard.",
    "landmark": "Use only those who are followed beyond this time.",
    "known_at_start": """Columns that look like later events, by name or by their data, but were known at time 0.
        Without this or a ``landmark``, such a column is refused.""",
    "baseline": """A factor's reference level, as ``{"risk": "Favorable"}``. By default it is the first level of an
        ordered categorical, else the favourable one (or "no"), else the commonest, among those with an event.""",
    "onset": """Covariates that turn from 0 to 1 during follow-up, each with its column of times or dates, as
        ``{"transplant": "days_to_transplant"}``. An empty time means never, unless a column ``"transplant"`` says
        yes.""",
    "competing": """The value or values of ``event`` that rule it out; any others count as censored. Or a second status
        column, such as the vital status, which counts for those without the event.""",
    "split": """For numbers, high means above the ``"median"``, the ``"mean"`` or this value. These are taken before
        samples without an outcome are dropped.""",
    "ties": "How the partial likelihood treats events at the same time.",
    "engine": """``"native"`` computes in Python; ``"r"`` calls R's own package, which needs R and rpy2.""",
    "n_perm": "The number of permutations. No p-value can be below 1 / (``n_perm`` + 1).",
    "gene_sets": """Each set's name with its genes, or a GMT file. Or a built-in collection: ``"cgp"``, ``"hallmark"``
        or ``"go_bp"``.""",
    "min_size": "Sets with fewer measured genes are left out.",
    "max_size": "Sets with more measured genes are left out.",
    "links": "Links between genes, from :func:`io.read_string`.",
    "sample": "The sample's name in ``obs_names``.",
    "color": "The column of ``obs``, or the gene, that colours the samples.",
    "against": "The column of ``obs`` for the horizontal axis, such as the state or the time; or a gene.",
    "use_fractions": "The table of ``obsm`` that holds the fractions.",
    "risk_table": "Write the numbers at risk under the plot.",
    "marks": """Mark the significance, by the corrected ``"q_value"`` or the plain ``"p_value"``: one asterisk for at
        most 0.05, two for 0.01 and three for 0.001.""",
    "ax": "The axes to draw on. By default those of a new figure.",
}
PLACEHOLDER = re.compile(r"^( +)\{(\w+)\}(.*)$", re.MULTILINE)


def shared_parameters(function: Function) -> Function:
    """The same function, with each placeholder that starts a line of its docstring replaced by its text."""
    if function.__doc__:  # python -OO drops docstrings
        function.__doc__ = PLACEHOLDER.sub(_paragraph, function.__doc__)
    return function


def _paragraph(found: re.Match[str]) -> str:
    indent, name, rest = found.groups()
    words = " ".join((SHARED[name] + rest).split())
    return textwrap.fill(
        words, 110, initial_indent=indent, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )
