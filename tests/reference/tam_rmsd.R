# RMSD and MD from TAM at fixed parameters. Run from the project's root: Rscript tests/reference/tam_rmsd.R
library(TAM)
raw <- read.csv("itemfair/data/bundled/verbal_aggression.csv")
binary <- (as.matrix(raw[, grep("^S[1-4]", names(raw))]) > 0) * 1
resp <- cbind(binary[, 1:8], binary[, 9:12] + binary[, 13:16])
colnames(resp) <- paste0("i", 1:12)
resp[seq(1, nrow(resp), 3), 2] <- NA
slope <- seq(0.6, 1.7, by = 0.1)

# Binary and partial credit items go in separate runs, as TAM's MD misplaces the items' ranges when they differ.
deviations <- function(items, steps) {
  B <- array(outer(slope[items], 0:steps), c(length(items), steps + 1, 1))
  model <- tam.mml(resp[, items], B = B, xsi.fixed = cbind(1:8, cos(1:8) / 2), variance.fixed = cbind(1, 1, 1),
    beta.fixed = cbind(1, 1, 0), pweights = 1 + seq_len(nrow(resp)) %% 3, verbose = FALSE,
    control = list(nodes = seq(-6, 6, length.out = 61)))
  fit <- IRT.RMSD(model)
  list(rmsd = fit$RMSD$Group1, md = fit$MD$Group1)
}
found <- list(made_by = paste("TAM", packageVersion("TAM")), graded = deviations(1:8, 1), gpcm = deviations(9:12, 2))
jsonlite::write_json(found, "tests/reference/tam_rmsd.json", digits = 8, auto_unbox = TRUE)
