# The same small table as R 4.5.3 saves it in several ways.
test <- data.frame(id = c("a", "b", "c", "d"), sex = factor(c("F", "M", NA, "M")), day = as.Date("2026-01-05"),
                   Q1 = c(0L, 1L, NA, 1L), Q2 = c(TRUE, FALSE, TRUE, NA), Q3 = c(1, 0, 0, 1))
saveRDS(test, "frame.rds")
tibble <- structure(test, class = c("tbl_df", "tbl", "data.frame"))
tibble$Q3 <- structure(test$Q3, labels = c(wrong = 0, right = 1), class = c("haven_labelled", "vctrs_vctr", "double"))
saveRDS(tibble, "tibble.rds")
answers <- as.matrix(test[4:6])
saveRDS(answers, "matrix.rds")
n <- 4
save(test, answers, n, file = "workspace.rda")
