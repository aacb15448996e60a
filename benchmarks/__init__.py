"""Timings beside the tools that people use today. ``python -m benchmarks [NAME ...]`` runs them."""
