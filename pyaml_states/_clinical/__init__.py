"""What the columns of a clinical table are."""
