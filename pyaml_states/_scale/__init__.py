"""What the expression values are, and the views of them that tools ask for."""
