"""The steps of ``run``, in order."""

from . import fractions, inputs, scores, survival

STEPS = [inputs.STEP, fractions.STEP, scores.STEP, survival.STEP, survival.HAZARDS]
