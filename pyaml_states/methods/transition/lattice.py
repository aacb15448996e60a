"""A diffusion with death and treatment as a random walk on an even grid, and the filter that follows it through visits.

A step goes one node up or down, or stays, with the diffusion's mean and variance. So no matrix is formed, gaps need not
be even, and the force may change with time. Masses carry an empty cell at each end: node i is cell i + 1.
"""

import numpy as np

from ..._core.types import Array
from .._jit import fast_helper, fast_kernel

FORCE = ("f0", "f1", "f2", "f3", "f4", "f5")  # as a polynomial in the state
FIELDS = (
    *FORCE,
    *("diffusion", "noise", "wild"),
    *("jump", "jump_sd"),
    *("c3", "wall", "softness"),  # deaths come at c3 if wall is 1, or around it with a softness
    "accidents",  # the rate of deaths that have nothing to do with the state
    *("strength", "target", "half_life", "rebound"),
)
PARAMETERS = np.dtype([(name, float) for name in FIELDS])
ROWS = np.dtype(
    [
        *[("y", float), ("time", float), ("end", float)],
        *[("dosing_from", np.int64), ("dosing_to", np.int64)],  # which of the windows are the subject's own
        *[("first", bool), ("died", bool), ("dosed", bool)],  # dosed: its treatment began before this visit
    ],
    align=True,
)

DEATH_WINDOW = 0.2  # how exactly a death is timed, as a share of the usual gap
SEEN_LATE = 0.05  # the share of subjects first seen anywhere, long after induction
LEAP = 1e-3  # in a forecast, the chance of a move to anywhere between two visits, as by an unrecorded treatment
PIECE = 0.25  # how long a waning drug's effect counts as constant
RESPONSE_STEP = 0.1  # how often a state is looked at for a response
LINGERING = 3  # half-lives after the last dose, in which a response may still come
RULED_OUT = 1e-7  # the probability below which a pace is no longer followed
MAX_STEPS = 50_000  # in one gap; by then the earlier state is forgotten
TINY = 1e-200  # keeps masses out of the denormal range, which is slow


@fast_helper
def _force(p: np.void, y: float, effect: float, push: float) -> float:
    untreated = p["f0"] + y * (p["f1"] + y * (p["f2"] + y * (p["f3"] + y * (p["f4"] + y * p["f5"]))))
    return untreated + effect * (p["strength"] * (p["target"] - y) - untreated) + push


@fast_helper
def _hazard(p: np.void, y: float) -> float:
    """The rate of death, which grows e-fold per ``softness``.

    The constants are exp(−2γ) and exp(−γ), with Euler's γ. With them, under diffusion or under drift, deaths come when
    an absorbing wall at c3 would bring them, on average and whatever the softness.
    """
    width = p["softness"]
    speed = max(_force(p, p["c3"], 0.0, 0.0), 0.0)
    at_c3 = 0.3152 * p["diffusion"] / width**2 + 0.5615 * speed / width
    return p["accidents"] + at_c3 * np.exp(min((y - p["c3"]) / width, 30.0))


@fast_helper
def _fill_bands(p: np.void, grid: Array, effect: float, push: float, bands: Array) -> float:
    """Write what each cell takes from the one below, itself and the one above; return the length of a step."""
    n = len(grid)
    spacing = grid[1] - grid[0]
    fastest = 0.0
    for tenth in range(11):  # only where subjects go: the outer slopes need no resolving
        fastest = max(fastest, abs(_force(p, max(1.0, p["c3"]) * tenth / 10, effect, push)))
    dt = min(0.75 / (2 * p["diffusion"] / spacing**2 + fastest / spacing), 0.1)
    unharmed = np.exp(-min(p["accidents"] * dt, 30.0))
    for i in range(n):
        mean = min(max(_force(p, grid[i], effect, push) * dt / spacing, -1.0), 1.0)
        moving = min(max(2 * p["diffusion"] * dt / spacing**2 + mean**2, abs(mean)), 1.0)
        up = (moving + mean) / 2 * (i < n - 1)
        down = (moving - mean) / 2 * (i > 0)
        alive = np.exp(-min(_hazard(p, grid[i]) * dt, 30.0)) if p["softness"] else unharmed
        to_wall = (p["c3"] - grid[i]) / spacing if p["wall"] else np.inf
        alive *= to_wall > 0.5
        bands[0, i + 2] = alive * up * (to_wall > 1.5)
        bands[1, i + 1] = alive * (1 - up - down)
        bands[2, i] = alive * down
    return dt


@fast_helper
def _walk(bands: Array, mass: Array, spare: Array, n: int, steps: float) -> None:
    """Move the mass of the first ``n`` nodes; what passes the last of them is lost."""
    steps = min(steps, MAX_STEPS)
    while steps > 0:
        for i in range(n):
            spare[i] = bands[0, i + 1] * mass[i] + bands[1, i + 1] * mass[i + 1] + bands[2, i + 1] * mass[i + 2]
        share = min(steps, 1.0)
        for i in range(n):
            mass[i + 1] = (1 - share) * mass[i + 1] + share * spare[i] + TINY
        steps -= 1


@fast_helper
def _exposure(p: np.void, windows: Array, now: float, until: float) -> tuple[float, float, float]:
    """From ``now``: how long the drug acts evenly, with what share of its effect, and with what rebound."""
    if p["strength"] == 0:  # a drug that does nothing
        return until, 0.0, 0.0
    latest = -1
    for k in range(len(windows)):
        if windows[k, 0] > now:
            until = min(until, windows[k, 0])
        else:
            latest = k
    if latest < 0:
        return until, 0.0, 0.0
    stop = windows[latest, 1]
    if now < stop:
        return min(until, stop), 1.0, 0.0
    decay = np.log(2) / p["half_life"]
    level = np.exp(-decay * (now - stop))
    if level < 1e-3:
        return until, 0.0, 0.0
    until = min(until, now + max(PIECE, PIECE * p["half_life"]))
    waning = level * -np.expm1(-decay * (until - now)) / (until - now)
    response = -np.expm1(-p["strength"] * (stop - windows[latest, 0]))  # a short course has little to rebound from
    return until, waning / decay, p["rebound"] * response * waning


@fast_helper
def _advance(
    p: np.void, grid: Array, windows: Array, work: Array, dt: float, mass: Array, n: int, now: float, until: float
) -> None:
    """``work`` holds the untreated bands, whose step is ``dt``, and then four rows to work in."""
    while now < until:
        later, effect, push = _exposure(p, windows, now, until)
        if effect == 0:
            _walk(work[:3], mass, work[6], n, (later - now) / dt)
        else:
            treated_dt = _fill_bands(p, grid, effect, push, work[3:6])
            _walk(work[3:6], mass, work[6], n, (later - now) / treated_dt)
        now = later


@fast_helper
def _emit(p: np.void, grid: Array, y: float, density: Array) -> None:
    """The density of a measurement at each node: nearly normal (t, 31 d.f.), or now and then wild (t, 3 d.f.)."""
    usual = (1 - p["wild"]) * 0.39574 / p["noise"]
    wild = p["wild"] * 0.36755 / (3 * p["noise"])
    precision = 1 / p["noise"] ** 2
    for i in range(len(grid)):
        squared = min((y - grid[i]) ** 2 * precision, 1e8)
        density[i] = usual / (1 + squared / 31) ** 16 + wild / (1 + squared / 27) ** 2


@fast_helper
def _jump(bell: Array, pending: Array, mass: Array, spare: Array, n: int) -> None:
    """Move the mass that is still to be induced. ``bell`` is the jump's density, from −size to size nodes."""
    size = len(pending)
    for i in range(n):
        spare[i] = mass[i + 1] * pending[i]
        mass[i + 1] -= spare[i]
    for i in range(n):
        for j in range(n):
            mass[j + 1] += spare[i] * bell[size + j - i]


@fast_helper
def _start(p: np.void, grid: Array, mean: float, sd: float) -> tuple[Array, Array, Array]:
    """Where subjects are first seen, the share at each node that is still to be induced, and the jump's density."""
    n = len(grid)
    spacing = grid[1] - grid[0]
    variance = max(sd**2 - p["noise"] ** 2, spacing**2, sd**2 / 4)
    prior = np.empty(n)
    pending = np.empty(n)
    for i in range(n):
        fresh = (1 - SEEN_LATE) * np.exp(-0.5 * (grid[i] - mean) ** 2 / variance) / np.sqrt(2 * np.pi * variance)
        prior[i] = (fresh + SEEN_LATE) * spacing
        pending[i] = fresh / (fresh + SEEN_LATE)
    bell = np.zeros(2 * n + 1)
    if p["jump_sd"] > 0:
        for k in range(len(bell)):
            z = ((k - n) * spacing - p["jump"]) / p["jump_sd"]
            bell[k] = np.exp(-0.5 * min(z * z, 200.0)) * spacing / (p["jump_sd"] * np.sqrt(2 * np.pi))
    return prior, pending, bell


@fast_helper
def _copy(source: Array, target: Array) -> None:
    """A loop, since numba takes seconds to compile the assignment of a slice."""
    for i in range(len(source)):
        target[i] = source[i]


@fast_helper
def _total(mass: Array) -> float:
    total = 0.0
    for i in range(len(mass)):
        total += mass[i]
    return total


@fast_helper
def _fate(p: np.void, grid: Array, windows: Array, work: Array, dt: float, mass: Array, row: np.void) -> float:
    """The probability of what followed a subject's last visit: death at its ``end``, or life until then."""
    n = len(grid)
    before = max(row["time"], row["end"] - DEATH_WINDOW / 2 * row["died"])
    _advance(p, grid, windows, work, dt, mass, n, row["time"], before)
    alive = _total(mass)
    if not row["died"]:
        return alive
    _advance(p, grid, windows, work, dt, mass, n, before, before + DEATH_WINDOW)
    return alive - _total(mass)


@fast_helper
def _up_to_wall(p: np.void, nodes: Array) -> Array:
    """With a wall, the grid is moved to end exactly on it, so that the likelihood is smooth in its place."""
    if not p["wall"]:
        return nodes
    spacing = nodes[1] - nodes[0]
    grid = np.empty(max(4, int((p["c3"] - nodes[0]) / spacing) + 2))
    for i in range(len(grid)):
        grid[i] = p["c3"] - (len(grid) - 1 - i) * spacing
    return grid


@fast_kernel
def log_likelihoods(
    parameters: Array, weights: Array, nodes: Array, mean: float, sd: float, windows: Array, rows: Array
) -> Array:
    """For each row of ``parameters``, each visit's log density given the subject's earlier ones.

    The sets in a row differ in pace alone. A subject has one of them, with these prior ``weights``.
    """
    result = np.empty((len(parameters), len(rows)))
    n_paces = len(weights)
    dt = np.empty(n_paces)
    shares = np.empty(n_paces)
    for b in range(len(parameters)):
        p = parameters[b, 0]
        grid = _up_to_wall(p, nodes)
        n = len(grid)
        work = np.zeros((n_paces, 7, n + 2))
        masses = np.zeros((n_paces, n + 2))
        density = np.empty(n)
        for k in range(n_paces):
            dt[k] = _fill_bands(parameters[b, k], grid, 0.0, 0.0, work[k, :3])
        prior, pending, bell = _start(p, grid, mean, sd)
        for r in range(len(rows)):
            row = rows[r]
            dosing = windows[row["dosing_from"] : row["dosing_to"]]
            _emit(p, grid, row["y"], density)
            for k in range(n_paces):
                paced = parameters[b, k]
                mass = masses[k]
                if row["first"]:
                    shares[k] = weights[k]
                    _copy(prior, mass[1:])
                elif shares[k] < RULED_OUT:
                    shares[k] = 0.0
                    continue
                else:
                    _advance(paced, grid, dosing, work[k], dt[k], mass, n, rows[r - 1]["time"], row["time"])
                shares[k] *= _weigh(mass, density, n, 0.0)
                if row["first"] and p["jump_sd"] > 0:
                    _jump(bell, pending, mass, work[k, 6], n)
                if row["end"] >= row["time"]:
                    shares[k] *= _fate(paced, grid, dosing, work[k], dt[k], mass, row)
            likelihood = max(_total(shares), 1e-100)
            for k in range(n_paces):
                shares[k] /= likelihood
            result[b, r] = np.log(likelihood)
    return result


@fast_helper
def _weigh(mass: Array, density: Array, n: int, total: float) -> float:
    """Multiply by a measurement's density, and divide by ``total``, or with 0 by the result's own sum."""
    for i in range(n):
        mass[i + 1] *= density[i]
    if total == 0:
        total = _total(mass)
    for i in range(n):
        mass[i + 1] /= total
    return total


@fast_helper
def _leap(mass: Array, n: int, share: float) -> None:
    """Without this, a subject that truly leaps would be taken for a run of wild measurements."""
    added = share * _total(mass)
    for i in range(n):
        mass[i + 1] += added


@fast_kernel
def track(
    parameters: Array, grid: Array, mean: float, sd: float, windows: Array, rows: Array, well: int, ill: int
) -> tuple[Array, Array, Array]:
    """Under one set of parameters: each row's mass, the part yet to reach the node ``ill``, and the log density so far.

    A subject that falls back below the node ``well`` has recovered, and waits again. A row with no ``y`` is predicted.
    """
    p = parameters[0]
    n = len(grid)
    masses = np.empty((len(rows), n))
    log_densities = np.zeros(len(rows))
    result = np.empty((len(rows), ill))
    work = np.zeros((7, n + 2))
    mass = np.zeros(n + 2)
    waiting = np.zeros(ill + 2)
    density = np.empty(n)
    dt = _fill_bands(p, grid, 0.0, 0.0, work[:3])
    prior, pending, bell = _start(p, grid, mean, sd)
    for r in range(len(rows)):
        row = rows[r]
        if row["first"]:
            for i in range(n):
                mass[i + 1] = prior[i]
        else:
            log_densities[r] = log_densities[r - 1]
            dosing = windows[row["dosing_from"] : row["dosing_to"]]
            _advance(p, grid, dosing, work, dt, mass, n, rows[r - 1]["time"], row["time"])
            _advance(p, grid, dosing, work, dt, waiting, ill, rows[r - 1]["time"], row["time"])
            if not np.isnan(row["y"]):
                _leap(mass, n, LEAP / n)
                _leap(waiting, ill, LEAP / n)
        for i in range(ill if row["first"] else well):
            waiting[i + 1] = mass[i + 1]
        density.fill(1.0)
        if not np.isnan(row["y"]):
            _emit(p, grid, row["y"], density)
        likelihood = _weigh(mass, density, n, 0.0)
        _weigh(waiting, density, ill, likelihood)
        log_densities[r] += np.log(likelihood)
        if row["first"] and p["jump_sd"] > 0:
            _jump(bell, pending, mass, work[6], n)
            _jump(bell, pending, waiting, work[6], ill)
        for i in range(n):
            masses[r, i] = mass[i + 1]
        for i in range(ill):
            result[r, i] = waiting[i + 1]
    return masses, result, log_densities


@fast_kernel
def survival_from_nodes(parameters: Array, grid: Array, ill: int, times: Array) -> Array:
    """Untreated, from each node below ``ill``: the probability of neither reaching it nor dying by each time."""
    forward = np.zeros((3, len(grid) + 2))
    dt = _fill_bands(parameters[0], grid, 0.0, 0.0, forward)
    backward = np.zeros((3, ill + 2))
    alive = np.zeros(ill + 2)
    for i in range(1, ill + 1):
        backward[0, i] = forward[2, i - 1]
        backward[1, i] = forward[1, i]
        backward[2, i] = forward[0, i + 1]
        alive[i] = 1.0
    result = np.ones((ill, len(times)))
    for k in range(1, len(times)):
        _walk(backward, alive, forward[0], ill, (times[k] - times[k - 1]) / dt)
        for i in range(ill):
            result[i, k] = alive[i + 1]
    return result


@fast_kernel
def survival_under_dosing(
    parameters: Array, grid: Array, windows: Array, rows: Array, waiting: Array, times: Array
) -> Array:
    """The share of each row of ``waiting`` that is left, at each time after its own visit."""
    p = parameters[0]
    ill = waiting.shape[1]
    work = np.zeros((7, len(grid) + 2))
    mass = np.zeros(ill + 2)
    dt = _fill_bands(p, grid, 0.0, 0.0, work[:3])
    result = np.zeros((len(rows), len(times)))
    for r in range(len(rows)):
        now = rows[r]["time"]
        dosing = windows[rows[r]["dosing_from"] : rows[r]["dosing_to"]]
        for i in range(ill):
            mass[i + 1] = waiting[r, i]
        for k in range(len(times)):
            _advance(p, grid, dosing, work, dt, mass, ill, now + times[max(k - 1, 0)], now + times[k])
            result[r, k] = _total(mass)
            if result[r, k] < 1e-5:
                break
    return result


@fast_helper
def _respond(pending: Array, clear: Array, in_remission: Array, well: int) -> float:
    """Move what lies below the node ``well`` into remission, and return how much that is."""
    moved = 0.0
    for i in range(1, well + 1):
        moved += pending[i]
        in_remission[i] += pending[i]
        pending[i] = 0.0
        clear[i] = 0.0
    return moved


@fast_kernel
def response(
    parameters: Array, grid: Array, windows: Array, rows: Array, masses: Array, waiting: Array, well: int, times: Array
) -> Array:
    """For subjects yet to respond, by each time: the share that has, that is in remission, and that is still clear.

    A response is a fall below the node ``well`` while the drug acts. A remission lasts until the node past the end of
    ``waiting``, or death. A subject is clear until it either responds or gets there.
    """
    p = parameters[0]
    n = len(grid)
    ill = waiting.shape[1]
    work = np.zeros((7, n + 2))
    dt = _fill_bands(p, grid, 0.0, 0.0, work[:3])
    result = np.zeros((3, len(rows), len(times)))
    for r in range(len(rows)):
        now = rows[r]["time"]
        dosing = windows[rows[r]["dosing_from"] : rows[r]["dosing_to"]]
        closes = dosing[-1, 1] + LINGERING * p["half_life"] if len(dosing) else now
        pending = np.zeros(n + 2)
        clear = np.zeros(ill + 2)
        in_remission = np.zeros(ill + 2)
        _copy(masses[r], pending[1:])
        _copy(waiting[r], clear[1:])
        responded = _respond(pending, clear, in_remission, well)
        for k in range(len(times)):
            until = rows[r]["time"] + times[k]
            while now < until:
                may_respond = now < closes and _total(pending) > 1e-5
                if not may_respond and _total(clear) + _total(in_remission) < 1e-5:
                    break
                later = min(until, now + RESPONSE_STEP) if may_respond else until
                _advance(p, grid, dosing, work, dt, clear, ill, now, later)
                _advance(p, grid, dosing, work, dt, in_remission, ill, now, later)
                if may_respond:
                    _advance(p, grid, dosing, work, dt, pending, n, now, later)
                    responded += _respond(pending, clear, in_remission, well)
                now = later
            result[0, r, k] = responded
            result[1, r, k] = _total(in_remission)
            result[2, r, k] = _total(clear)
    return result
