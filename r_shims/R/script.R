numbers <- function(file, ...) {
  values <- scan(file, quiet = TRUE)
  if (length(c(...)) == 2) matrix(values, ..1, ..2, byrow = TRUE) else values
}

agreed <- TRUE
worst <- 0 # the step's largest difference so far, as a share of its tolerance
different <- character() # the step's columns that are beyond it

# `labels` is a file with a line for each column.
note <- function(excess, labels) {
  worst <<- max(worst, excess)
  different <<- union(different, readLines(labels, encoding = "UTF-8")[excess > 1])
}

# A difference is relative to R's value, or to its column's floor if that is larger.
compare <- function(in_r, in_python, floors, tolerance, labels) {
  in_r <- as.numeric(in_r)
  if (length(in_r) != length(in_python)) return(note(Inf, labels))
  gaps <- abs(in_r - in_python) / pmax(abs(in_r), floors[col(in_python)])
  gaps[is.na(gaps)] <- Inf
  gaps[which(in_r == in_python | (is.na(in_r) & is.na(in_python)))] <- 0
  note(apply(gaps, 2, max) / max(tolerance, 1e-15), labels)
}

compare_text <- function(in_r, file, labels) {
  if (!identical(as.character(in_r), readLines(file, encoding = "UTF-8"))) note(Inf, labels)
}

report <- function(step, agrees) {
  verdict <- if (worst <= 1) agrees else paste("DIFFERS in", paste(different, collapse = "; "))
  cat(sprintf("%-28s %9.2e of the tolerance  %s\n", step, worst, verdict))
  agreed <<- agreed && worst <= 1
  worst <<- 0
  different <<- character()
}
