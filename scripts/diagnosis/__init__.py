"""The built-in models of lineage, subtype and drug response: their data, their fit and their held-out figures."""
