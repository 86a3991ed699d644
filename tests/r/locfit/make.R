# Saves locfit's predictions, inside and beyond the data. Run from this folder.
library(locfit)
set.seed(1)
x <- round(c(rnorm(250), rexp(50, 0.3)), 2)
points <- data.frame(x, y = round(sin(x) + rnorm(300, sd = 0.3), 3), weight = round(rexp(300) + 0.01, 3))
fits <- data.frame(at = seq(min(x) - 2, max(x) + 2, length.out = 60))
for (degree in 0:2) for (span in c(0.29, 0.7, 1)) {
  fit <- locfit(y ~ x, points, weights = weight, alpha = span, deg = degree)
  fits[[paste(degree, span)]] <- predict(fit, data.frame(x = fits$at))
}
write.csv(points, gzfile("points.csv.gz"), row.names = FALSE)
write.csv(fits, gzfile("fits.csv.gz"), row.names = FALSE)
