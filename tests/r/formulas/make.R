# Writes saved.json.gz: R's model matrices for formulas on a small sheet. Run it in this folder.
library(splines)
set.seed(1)
sheet <- data.frame(
  group = rep(c("a", "b", "c"), 8), sex = rep(c("f", "f", "m", "m"), 6), hour = rep(c(0, 2, 4, 8, 16, 24), each = 4),
  age = round(runif(24, 20, 80)), dose = c(rep(0, 10), 1:14), cell.size = round(rlnorm(24), 2)
)
formulas <- c(
  "~ ns(hour, df = 1)", "~ group * ns(hour, df = 2)", "~ splines::ns(age, 4)", "~ ns(dose, df = 4)",
  "~ 0 + ns(age, df = 4, intercept = TRUE)", "~ ns(age, knots = c(40, 50), Boundary.knots = c(30, 70))",
  "~ bs(age, df = 5)", "~ bs(dose, df = 6)", "~ bs(age, knots = 50, degree = 2)", "~ poly(hour, 3)",
  "~ poly(hour, 2, raw = TRUE)", "~ relevel(factor(group), ref = 'b') * sex",
  "~ factor(group, levels = c('c', 'a', 'b', 'unused'))", "~ factor(sex, levels = c('m', 'f'), labels = c('M', 'F'))",
  "~ cut(age, 3)", "~ cut(age, breaks = c(0, 40, 60, Inf), right = FALSE)",
  "~ cut(age, quantile(age), include.lowest = TRUE)", "~ cut(age, c(0, 50, 100), labels = c('young', 'old'))",
  "~ 0 + interaction(group, sex)", "~ interaction(sex, hour, sep = '_')", "~ sqrt(age) + log(cell.size)",
  "~ log(cell.size, 2) + log1p(dose)", "~ scale(age, center = TRUE, scale = FALSE)", "~ scale(age) + I(age^2)",
  "~ I(age > 50 & sex == 'f')", "~ I(group %in% c('a', 'c'))", "~ ifelse(dose > 0, 'dosed', 'not')",
  "~ (group + sex + age)^2", "~ group / sex", "~ group + group:age - 1", "~ as.factor(hour)", "~ pmin(age, 60)"
)
matrices <- lapply(formulas, function(text) {
  frame <- model.frame(as.formula(text), sheet, drop.unused.levels = TRUE)
  matrix <- suppressWarnings(model.matrix(as.formula(text), frame))
  list(formula = text, names = I(colnames(matrix)), matrix = unname(matrix[, , drop = FALSE]))
})
file <- gzfile("saved.json.gz", "w")
writeLines(jsonlite::toJSON(list(sheet = sheet, matrices = matrices), digits = 13, auto_unbox = TRUE), file)
close(file)
