"""Gene-set scores per sample, and the methods of Yang et al. 2015 that build on them."""
