# Makes design.json: a small sample of our own, and the covariance of its totals by R's survey package.
library(survey)
set.seed(1)
sizes <- c(2, 3, 4, 3)
schools <- data.frame(stratum = rep(seq_along(sizes), sizes), school = seq_len(sum(sizes)))
schools$zone <- (schools$school + 1) %/% 2
schools$half <- schools$school %% 2
d <- schools[rep(schools$school, sample(2:5, nrow(schools), TRUE)), ]
d$w <- round(runif(nrow(d), 5, 40), 1)
d$x <- round(rnorm(nrow(schools))[d$school] + rnorm(nrow(d)), 2)
d$y <- round(d$x / 2 + rnorm(nrow(d)), 2)
d$kept <- d$school > 2 & d$school != 7 & d$x > -1
rownames(d) <- NULL

design <- function(ids, strata = NULL) svydesign(ids, strata = strata, weights = ~w, data = d)
replicated <- function(from, ...) as.svrepdesign(from, ..., mse = TRUE)
designs <- list(
  weights = design(~1), strata = design(~1, ~stratum), cluster = design(~school), both = design(~school, ~stratum),
  JK1 = replicated(design(~school), type = "JK1"), JKn = replicated(design(~school, ~stratum), type = "JKn"),
  BRR = replicated(design(~school, ~zone), type = "BRR"),
  Fay = replicated(design(~school, ~zone), type = "Fay", fay.rho = 0.3),
  zones = svrepdesign(data = d, weights = ~w, type = "other", scale = 1, rscales = 1, mse = TRUE,
                      repweights = sapply(1:6, function(z) d$w * ifelse(d$zone == z, 2 * d$half, 1)))
)
results <- lapply(designs, function(each) list(
  covariance = matrix(vcov(svytotal(~ x + y, each)), 2),
  of_kept = matrix(vcov(svytotal(~ x + y, subset(each, kept))), 2),
  df = degf(each),
  replicates = if (inherits(each, "svyrep.design")) unname(as.matrix(weights(each, "analysis")))
))
made_by <- paste(R.version.string, "with survey", packageVersion("survey"))
jsonlite::write_json(list(made_by = made_by, data = d, results = results), "design.json",
                     dataframe = "columns", digits = 12, auto_unbox = TRUE, null = "null")
