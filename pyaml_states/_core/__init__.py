"""What every layer shares: errors, logging, reading the matrix in blocks and the storage of results."""
