"""Cohorts that are only drawn from and never changed, so that no run pays for a copy."""

from functools import cache

from .. import cohorts

target = cache(cohorts.target)
tcga = cache(cohorts.tcga)
tcga20 = cache(cohorts.tcga20)
gse74246 = cache(cohorts.gse74246)
bullinger = cache(cohorts.bullinger)
beataml = cache(cohorts.beataml)
