# An arm's visits, in order of subject and time.
described_arm <- function(subject, time, x) {
  own <- split(data.frame(time, x), subject)
  first <- sapply(own, function(one) one$x[1])
  msd_slope <- function(one) coef(lm((one$x[-1] - one$x[1])^2 ~ one$time[-1]))[[2]]
  slopes <- as.numeric(sapply(Filter(function(one) nrow(one) > 2, own), msd_slope))
  margin <- qt(0.975, max(length(slopes) - 1, 1)) * sd(slopes) / sqrt(length(slopes))
  list(
    n = length(x), n_subjects = length(own), start_mean = mean(first), start_sd = sqrt(mean((first - mean(first))^2)),
    msd_slope = mean(slopes), diffusion = mean(slopes) / 2,
    diffusion_low = max(0, mean(slopes) - margin) / 2, diffusion_high = (mean(slopes) + margin) / 2
  )
}

velocities <- function(subject, time, x) list(velocity = ifelse(duplicated(subject), c(NA, diff(x) / diff(time)), NA))

model_force <- function(p, y) {
  if (!is.null(p$speed)) return(p$pace * p$speed + 0 * y)
  if (!is.null(p$pull)) return(p$pull * (p$c1 - y))
  -p$pace * p$alpha * (y - p$c1) * (y - p$c2) * (y - p$c3)
}

death_rate <- function(p, y) {
  if (p$softness == 0) return(p$accidents + 0 * y)
  at_c3 <- 0.3152 * p$diffusion / p$softness^2 + 0.5615 * max(model_force(p, p$c3), 0) / p$softness
  p$accidents + at_c3 * exp(pmin((y - p$c3) / p$softness, 30))
}

# One step of a walk on the grid with the diffusion's mean and variance, as a matrix from rows to columns.
random_walk <- function(p, grid) {
  n <- length(grid)
  h <- grid[2] - grid[1]
  fastest <- max(abs(model_force(p, max(1, p$c3) * 0:10 / 10)))
  dt <- min(0.75 / (2 * p$diffusion / h^2 + fastest / h), 0.1)
  shift <- pmax(pmin(model_force(p, grid) * dt / h, 1), -1)
  moving <- pmin(pmax(2 * p$diffusion * dt / h^2 + shift^2, abs(shift)), 1)
  step <- matrix(0, n, n)
  step[cbind(1:(n - 1), 2:n)] <- head(moving + shift, -1) / 2
  step[cbind(2:n, 1:(n - 1))] <- tail(moving - shift, -1) / 2
  diag(step) <- 1 - rowSums(step)
  inside <- p$wall == 0 | grid < p$c3 - h / 2
  step[cbind(1:(n - 1), 2:n)] <- step[cbind(1:(n - 1), 2:n)] * inside[-1]
  list(step = step * inside * exp(-pmin(death_rate(p, grid) * dt, 30)), dt = dt)
}

walked <- function(mass, step, n_steps) {
  for (i in seq_len(floor(n_steps))) mass <- mass %*% step
  drop(mass + n_steps %% 1 * (mass %*% step - mass)) + 1e-200
}

measurement_density <- function(p, error) {
  (1 - p$wild) * dt(error / p$noise, 31) + p$wild * dt(error / p$noise / 3, 3) / 3
}

# For each visit, the distribution of the states that have yet to reach the goal, and the log density so far.
waiting_states <- function(p, frame, grid, walk, ill, y, time, first) {
  h <- frame$spacing
  recovered <- ill[grid[ill] < if (is.null(p$c2)) p$goal - (p$goal - frame$start) / 4 else p$c2]
  fresh <- 0.95 * dnorm(grid, frame$start, sqrt(max(frame$start_sd^2 - p$noise^2, h^2, frame$start_sd^2 / 4)))
  jump <- diag(length(grid))
  if (p$jump_sd > 0) {
    pending <- fresh / (fresh + 0.05)
    jump <- diag(1 - pending) + pending * h * dnorm(outer(-grid, grid, "+"), p$jump, p$jump_sd)
  }
  result <- matrix(0, length(y), length(ill))
  log_density <- numeric(length(y))
  for (r in seq_along(y)) {
    if (first[r]) {
      mass <- (fresh + 0.05) * h
      waiting <- mass[ill]
    } else {
      n_steps <- (time[r] - time[r - 1]) / walk$dt
      mass <- walked(mass, walk$step, n_steps)
      waiting <- walked(waiting, walk$step[ill, ill], n_steps)
      mass <- mass + 0.001 * sum(mass) / length(grid)
      waiting <- waiting + 0.001 * sum(waiting) / length(grid)
      waiting[recovered] <- mass[recovered]
    }
    density <- measurement_density(p, y[r] - grid) / p$noise
    log_density[r] <- log(sum(mass * density)) + if (first[r]) 0 else log_density[r - 1]
    density <- density / sum(mass * density)
    mass <- mass * density
    waiting <- waiting * density[ill]
    if (first[r]) {
      mass <- drop(mass %*% jump)
      waiting <- drop(waiting %*% jump[ill, ill])
    }
    result[r, ] <- waiting
  }
  list(waiting = result, log_density = log_density)
}

# From each state, at `times`; and at the `later` ones, with the hazard that they end on.
staying_free <- function(p, walk, ill, times, later) {
  backward <- t(walk$step[ill, ill])
  free <- matrix(1, length(ill), length(times))
  for (k in 2:length(times)) free[, k] <- walked(free[, k - 1], backward, (times[k] - times[k - 1]) / walk$dt)
  end <- length(times)
  hazard <- pmax(log(free[, end - 4] / free[, end]) / (times[end] - times[end - 4]) - p$accidents, 0)
  cbind(free, free[, end] * exp(-outer(hazard, later - times[end])))
}

time_of_fall <- function(left, times, curve) {
  after <- which(curve <= left)[1]
  if (is.na(after)) return(Inf)
  if (after == 1) return(0)
  approx(curve[after - 0:1], times[after - 0:1], left)$y
}

# `draws` has a row per set of parameters. `x` rises with disease, and `edges` are those of its warp.
passage_times <- function(x, time, first, draws, parameters, frame, fields, edges, level, horizon) {
  frame <- as.list(setNames(frame, fields))
  edges <- edges[is.finite(edges)]
  if (length(edges)) x <- rowSums(asinh(outer(x, edges, "-") / frame$width))
  y <- pmax(pmin((x - frame$origin) / frame$span, frame$high + 1), frame$low - 1)
  times <- 5 * frame$duration * seq(0, 1, length.out = 120)^2
  later <- max(times) * 10^seq(0, 5, length.out = 80)[-1]
  absent <- list(c3 = 0, wall = 0, softness = 0, accidents = 0, jump_sd = 0, pace = 1)
  curves <- 0
  total <- 0
  for (i in seq_len(nrow(draws))) {
    p <- modifyList(absent, as.list(setNames(draws[i, ], parameters)))
    below <- max(2, floor((p$goal - frame$low + 0.5) / frame$spacing))
    above <- max(3, floor((frame$high - p$goal) / frame$spacing))
    grid <- p$goal + frame$spacing * (-below:(above - 1))
    walk <- random_walk(p, grid)
    found <- waiting_states(p, frame, grid, walk, 1:below, y, time / frame$gap, first == 1)
    # Where each draw has a pace, a subject's visits weigh it. The first draw sets the scale, so that none overflows.
    if (i == 1) scale <- found$log_density
    weight <- exp((found$log_density - scale) * ("pace" %in% parameters))
    curves <- curves + weight * found$waiting %*% staying_free(p, walk, 1:below, times, later)
    total <- total + weight
  }
  curves <- curves / total
  times <- c(times, later) * frame$gap
  summary <- function(curve) {
    falls <- sapply(c(0.5, (1 + level) / 2, (1 - level) / 2), time_of_fall, times, curve)
    c(falls, 1 - approx(times, curve, horizon, rule = 2)$y)
  }
  list(summary = t(apply(pmin(curves, 1), 1, summary)))
}

# `guesses` has a column per predictor.
validation_errors <- function(guesses, low, high, observed, event, first, left) {
  seen <- event == 1
  first <- first == 1
  error <- abs(guesses - observed)
  excess <- pmin(guesses, left) - observed
  within_study <- abs(excess) * (seen | excess < 0)
  at_first <- colMeans(error[seen & first, , drop = FALSE], na.rm = TRUE)
  list(
    errors = cbind(at_first, colMeans(error[seen & !first, , drop = FALSE], na.rm = TRUE), colMeans(within_study)),
    first_errors = t(at_first), n = sum(first), n_events = sum(seen & first),
    coverage = mean((low <= observed & observed <= high)[seen & first]), interval_width = median((high - low)[first])
  )
}

one_sample_logrank <- function(events, expected) {
  list(p_value = min(1, 2 * ppois(events, expected), 2 * ppois(events - 1, expected, lower.tail = FALSE)),
       p_value_textbook = pchisq((events - expected)^2 / expected, 1, lower.tail = FALSE))
}

path_errors <- function(subject, observed, guesses) {
  n <- as.vector(table(subject))
  errors <- rowsum(abs(guesses - observed), subject) / n
  list(table = cbind(errors, n), means = t(colMeans(errors)))
}
