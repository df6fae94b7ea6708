# A focal group with mean -1 and SD 1.3, fitted with and without anchors.
library(mirt)
set.seed(1)
a <- matrix(c(1.2, 1.5, 1, 1.3, 0.9, 1.1))
d <- cbind(c(0.5, 0, -0.4, 1, 0, 0), c(NA, NA, NA, -0.6, 0.6, 0.4), c(NA, NA, NA, NA, 0.2, -0.3))
types <- c("2PL", "2PL", "2PL", "graded", "gpcm", "gpcm")
x <- simdata(a, d, Theta = matrix(c(rnorm(1500), rnorm(1500, -1, 1.3))), itemtype = types)
group <- rep(c("reference", "focal"), each = 1500)
fit <- function(...) {
  multipleGroup(x, 1, factor(group, unique(group)), itemtype = types, SE = TRUE, TOL = 1e-8, verbose = FALSE,
                quadpts = 101, technical = list(theta_lim = c(-10, 10), NCYCLES = 5000), ...)
}
scoring <- function(fifth) c(rep(list(matrix(0:1)), 3), list(matrix(0:2), matrix(fifth), matrix(0:2)))
save_as <- function(model, name) {
  write.csv(mod2values(model)[, c("group", "item", "class", "name", "parnum", "value", "est")],
            paste0(name, "_values.csv"))
  write.csv(signif(vcov(model), 7), paste0(name, "_vcov.csv"))
}
# One anchor identifies the mean and the variance and no more, so this is the free model in other coordinates.
save_as(fit(invariance = c("Item_1", "free_means", "free_var")), "one_anchor")
save_as(fit(invariance = c("Item_1", "Item_2", "Item_3", "free_means", "free_var")), "three_anchors")
save_as(fit(), "free")
save_as(fit(gpcm_mats = scoring(c(0, 2, 4))), "doubled")
save_as(fit(gpcm_mats = scoring(c(0, 1, 3))), "uneven")
unlink("uneven_vcov.csv")
