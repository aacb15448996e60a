"""The mathematics, on arrays. Nothing here knows AnnData, R, files or plots."""
