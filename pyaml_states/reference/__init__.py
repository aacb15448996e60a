"""A fitted cohort, frozen so that new samples can be placed in it."""

from ._reference import Reference

__all__ = ["Reference"]
