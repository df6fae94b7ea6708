# Rscript make.R, in this folder, writes simulated answers and what psych and survey make of them.
library(survey)
set.seed(1)
n <- 240
key <- c("A", "B", "C", "D", "A", "B", "C", "D")
school <- rep(1:24, each = 10)
ability <- rnorm(n) + rnorm(24, sd = 0.5)[school]
raw <- sapply(seq_along(key), function(j) {
  ifelse(ability + rnorm(n) > j / 4 - 1, key[j], sample(setdiff(LETTERS[1:4], key[j]), n, replace = TRUE))
})
colnames(raw) <- paste0("Q", seq_along(key))
people <- data.frame(gender = sample(c("F", "M"), n, replace = TRUE), school, weight = round(runif(n, 1, 5), 1))
write.csv(cbind(people, raw), "answers.csv", row.names = FALSE, quote = FALSE)

scored <- as.data.frame(t(t(raw) == key) + 0)
classical <- function(x) {
  a <- psych::alpha(x, warnings = FALSE)
  list(mean = a$item.stats$mean, sd = a$item.stats$sd, item_rest = a$item.stats$r.drop,
       alpha_if_dropped = a$alpha.drop$raw_alpha, alpha = a$total$raw_alpha)
}
design <- svydesign(~school, weights = ~weight, data = cbind(people, scored))
means <- svymean(reformulate(names(scored)), design)
jsonlite::write_json(list(
  tools = paste(R.version.string, "psych", packageVersion("psych"), "survey", packageVersion("survey")),
  key = key,
  groups = c(list(all = classical(scored)), lapply(split(scored, people$gender), classical)),
  design = list(mean = unname(coef(means)), se = unname(SE(means)), alpha = unname(svycralpha(reformulate(names(scored)), design)))
), "expected.json", digits = NA, auto_unbox = TRUE)
