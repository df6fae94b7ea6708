# mirt, lme4 and base R, with their defaults. All give estimates with standard errors, not posterior draws.
# Arguments: task, CSV file, the items' prefix, group column, reference, and for "lltm" a feature file and a formula.
arguments <- commandArgs(trailingOnly = TRUE)
table <- read.csv(arguments[2])
scores <- table[startsWith(names(table), arguments[3])]
group <- relevel(factor(table[[arguments[4]]]), arguments[5])
family <- if (max(scores, na.rm = TRUE) > 1) "graded" else "2PL"

timed <- function(step, work, facts = function(result) "") {
  seconds <- system.time(result <- work)
  cpu <- seconds[["user.self"]] + seconds[["sys.self"]]
  cat(sprintf('\n{"step": "%s", "wall": %f, "cpu": %f%s}\n', step, seconds[["elapsed"]], cpu, facts(result)))
  invisible(result)
}

load_mirt <- function() {
  suppressMessages(library(mirt))
  mirt(expand.table(LSAT7), 1, SE = TRUE, verbose = FALSE) # whatever loads on first use
}

log_likelihood <- function(fit) sprintf(', "log_likelihood": %f', extract.mirt(fit, "logLik"))

tasks <- list(
  calibrate = function() {
    load_mirt()
    timed("calibrate", mirt(scores, 1, family, SE = TRUE, verbose = FALSE), log_likelihood)
  },
  # Uniform DIF: shared slopes, free intercepts, and one fair item to fix the scale.
  dif = function() {
    load_mirt()
    shared <- c("slopes", "free_means", "free_var", names(scores)[2])
    fit <- timed("fit", multipleGroup(scores, 1, group, itemtype = family, invariance = shared, SE = TRUE, verbose = FALSE))
    timed("abilities", fscores(fit, full.scores.SE = TRUE))
  },
  # Passages of five items, each with one variance, and uniform DIF: less than our model has.
  testlets = function() {
    load_mirt()
    passage <- (seq_along(scores) - 1) %/% 5 + 1
    factors <- paste0("S", unique(passage))
    tied <- paste0("(", seq_along(scores), ", a1, a", passage + 1, ")", collapse = ", ")
    model <- sprintf("G = 1-%d\nCONSTRAIN = %s\nCOV = %s", ncol(scores), tied, paste0(factors, "*", factors, collapse = ", "))
    shared <- c("slopes", "free_means", "free_var", names(scores)[2])
    timed("fit", bfactor(scores, passage, mirt.model(model), group = group, invariance = shared, SE = TRUE, verbose = FALSE))
  },
  # Items are the same in every group, so there is no DIF to estimate. RMSD then shows the misfit.
  countries = function() {
    suppressMessages(library(TAM))
    fit <- timed("fit", tam.mml.2pl(scores, group = as.integer(group), verbose = FALSE))
    timed("item fit by group", IRT.itemfit(fit))
  },
  # One group, so less work than our fit.
  regression = function() {
    load_mirt()
    people <- data.frame(group, table[c("x1", "x2")])
    timed("fit", mirt(scores, 1, family, covdata = people, formula = ~ group + x1 + x2, SE = TRUE, verbose = FALSE))
  },
  lltm = function() {
    suppressMessages(library(lme4))
    long <- data.frame(person = table$id, item = rep(names(scores), each = nrow(scores)), y = unlist(scores))
    long <- merge(long, read.csv(arguments[6]))
    formula <- as.formula(paste("y ~", arguments[7], "+ (1 | person) + (1 | item)"))
    timed("fit", glmer(formula, long, binomial("probit"), control = glmerControl(optimizer = "bobyqa")))
  },
  items = function() {
    alpha <- psych::alpha
    timed("item analysis", suppressWarnings(lapply(c(list(scores), split(scores, group)), alpha, warnings = FALSE)))
  },
  # The logistic models are fitted to counts by total and group, which gives the same tests far sooner.
  classical = function() {
    timed("Mantel-Haenszel", {
      total <- rowSums(scores)
      kept <- total %in% names(which(base::table(total) > 1))
      strata <- factor(total[kept])
      lapply(scores, function(item) mantelhaen.test(factor(item[kept]), group[kept], strata))
    })
    timed("logistic", {
      total <- rowSums(scores)
      cell <- 2 * total + (group != arguments[5])
      right <- rowsum(scores, cell)
      people <- rowsum(rep(1, length(cell)), cell)
      cells <- sort(unique(cell))
      design <- cbind(1, cells %/% 2, cells %% 2)
      lapply(right, function(count) {
        deviance <- function(columns) glm.fit(design[, columns], cbind(count, people - count), family = binomial())$deviance
        pchisq(deviance(1:2) - deviance(1:3), 1, lower.tail = FALSE)
      })
    })
  }
)
invisible(tasks[[arguments[1]]]())
