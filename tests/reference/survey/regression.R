# Makes regression.json from school_sample(1, 120, n_items=6, focal_schools=0.4, informative=True, n_biased=1,
# teaching=0.5), saved as the CSV file that is named as the argument.
library(survey)
d <- read.csv(commandArgs(TRUE))
d$total <- rowSums(d[paste0("Q", 1:6)])
d$focal <- as.numeric(d$group == "focal")
d$weight <- d$weight / ave(d$weight, d$focal)
design <- svydesign(~school, weights = ~weight, data = d)
fits <- lapply(1:6, function(j) svyglm(as.formula(paste0("Q", j, " ~ total + focal")), design, family = quasibinomial))
odds <- sapply(1:6, function(j) mantelhaen.test(xtabs(d$weight ~ d$focal + d[[paste0("Q", j)]] + d$total))$estimate)
made_by <- paste(R.version.string, "with survey", packageVersion("survey"))
jsonlite::write_json(list(made_by = made_by, b_group = sapply(fits, function(f) coef(f)[["focal"]]),
                          se_group = sapply(fits, function(f) SE(f)[["focal"]]), alpha_mh = unname(1 / odds)),
                     "regression.json", digits = 10, auto_unbox = TRUE)
