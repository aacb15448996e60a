"""What every layer shares: errors, logging, the expression scale and the storage of results."""
