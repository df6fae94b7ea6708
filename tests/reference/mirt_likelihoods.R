# Makes mirt_likelihoods.json, from simulated answers. Run it in this folder.
library(mirt)
set.seed(1)
n <- 400
testlets <- c(1, 1, 1, 2, 2, 2, 2, NA, NA)
ability <- rnorm(n)
factors <- matrix(rnorm(2 * n), n)
answers <- sapply(seq_along(testlets), function(item) {
  trend <- runif(1, 0.9, 1.5) * ability + if (is.na(testlets[item])) 0 else 1.2 * factors[, testlets[item]]
  findInterval(trend + rlogis(n), if (item %% 3) runif(1, -1, 1) else c(-0.8, 0.9))
})
answers[runif(length(answers)) < 0.05] <- NA
colnames(answers) <- paste0("Q", seq_along(testlets))
weights <- round(rgamma(n, 3, 3), 2)

estimates <- function(fit) {
  table <- coef(fit, simplify = TRUE)$items
  list(
    log_likelihood = extract.mirt(fit, "logLik"), slope = unname(table[, "a1"]), intercept = unname(table[, c("d1", "d2")]),
    testlet_slope = unname(rowSums(table[, colnames(table) %in% c("a2", "a3"), drop = FALSE]))
  )
}
two_tier <- bfactor(answers, testlets, itemtype = "graded", quadpts = 61, TOL = 1e-6, verbose = FALSE)
weighted <- mirt(answers, 1, "graded", survey.weights = weights, quadpts = 101, TOL = 1e-8, verbose = FALSE)
jsonlite::write_json(list(
  tool = paste("mirt", packageVersion("mirt")),
  coding = "A person's answers are one word. Each digit is the score plus 1, or 0 for no answer.",
  answers = paste(apply(ifelse(is.na(answers), 0, answers + 1), 1, paste, collapse = ""), collapse = " "),
  bfactor = c(estimates(two_tier), list(testlets = ifelse(is.na(testlets), -1, testlets))),
  weighted = c(estimates(weighted), list(weights = weights))
), "mirt_likelihoods.json", auto_unbox = TRUE, digits = 10, na = "null")
