# Writes the two CSV files beside it, which the tests compare with storyprobe's estimates.
# Run `Rscript make.R` in this folder.
library(geepack)
set.seed(1)

runs <- expand.grid(replication = 1:40, instruction = 0:1, model = 0:2)
runs <- runs[runif(nrow(runs)) > 0.1 * (1 + runs$model), ]
supply <- c(12, 30, 7, 21)
picks <- t(mapply(function(model, instruction) {
  taste <- c(1, 1.6 + 0.3 * model, 1.1 + 0.4 * instruction, 0.8 + 0.3 * model * instruction)
  rmultinom(1, sample(8:20, 1), supply * taste * rgamma(4, 8))
}, runs$model, runs$instruction))
colnames(picks) <- paste0("picks_", 0:3)
write.csv(cbind(runs[c("model", "instruction")], picks), "runs.csv", row.names = FALSE)

long <- data.frame(
  run = rep(seq_len(nrow(runs)), each = 4),
  element = factor(rep(0:3, nrow(runs))),
  model = factor(rep(runs$model, each = 4)),
  instruction = factor(rep(runs$instruction, each = 4)),
  picks = as.vector(t(picks)),
  offered = log(rep(rowSums(picks), each = 4) * supply)
)

ratios <- function(estimand, formula) {
  fit <- geeglm(formula, poisson, long, id = run, corstr = "independence",
                control = geese.control(epsilon = 1e-12))
  data.frame(estimand, coef(summary(fit))[2:4, c("Estimate", "Std.err")])
}
additive <- picks ~ element * (model + instruction) + offset(offered)
reference <- ratios("reference_cell", additive)
pooled <- ratios("pooled", picks ~ element + offset(offered))
contrasts(long$model) <- contr.sum(3)
contrasts(long$instruction) <- contr.sum(2)
write.csv(rbind(ratios("averaged", additive), pooled, reference), "ratios.csv", row.names = FALSE)
