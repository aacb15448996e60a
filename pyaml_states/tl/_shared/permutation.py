"""Permutation tests, with a progress bar."""

from collections.abc import Iterator

from ..._core.log import progress
from ..._core.types import Array
from ...methods.blas import one_blas_thread
from ...methods.resampling import sequential_p


def permutation_test(observed: Array, draws: Iterator[Array | float], n_perm: int) -> tuple[Array, Array]:
    """The p-values and the null, from up to ``n_perm`` of the draws."""
    with one_blas_thread(), progress("Permuting the groups", n_perm) as advance:

        def counted() -> Iterator[Array | float]:
            for _ in range(n_perm):
                yield next(draws)
                advance()

        return sequential_p(observed, counted())
