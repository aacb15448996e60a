"""The steps of ``run``, in order."""

from . import fractions, inputs, scores, states, surprisal, survival

STEPS = [
    inputs.STEP,
    fractions.STEP,
    scores.STEP,
    survival.STEP,
    survival.HAZARDS,
    states.AXIS,
    states.DYNAMICS,
    states.EVENTS,
    states.PATHWAYS,
    surprisal.STEP,
]
