"""What a sample is: its lineage, its genetic subtype, its response to drugs, and whether it is sound."""
