# Simulates the grids in this folder and fits them. From here: Rscript fit.R
library(lme4)
library(brglm2)
set.seed(11)

simulate_grid <- function(never = NULL, kept = 1) {
  d <- expand.grid(
    seed = 0:5, architecture = c("mean", "gru", "stats", "vlad"),
    backbone = paste0("b", 1:5), corpus = c("c1", "c2")
  )
  draw <- function(sd, ...) rnorm(nrow(d), 0, sd)[interaction(...)]
  effect <- c(0, -1, 0.4, 1.2)[d$architecture] + draw(0.9, d$backbone) +
    draw(0.6, d$architecture, d$backbone) + draw(0.8, d$corpus, d$seed)
  d$collapsed <- rbinom(nrow(d), 1, plogis(effect - 0.6) * !(d$architecture %in% never))
  d$balanced_accuracy <- round(0.68 - 0.04 * effect + rnorm(nrow(d), 0, 0.06), 3)
  d[runif(nrow(d)) < kept, ]
}

grids <- list(
  balanced = simulate_grid(), ragged = simulate_grid(kept = 0.7), separated = simulate_grid("gru")
)
sources <- . ~ . + (1 | backbone) + (1 | architecture:backbone) + (1 | corpus:seed)
fits <- list()
for (grid in names(grids)) {
  d <- grids[[grid]]
  write.csv(d, paste0(grid, ".csv"), row.names = FALSE, quote = FALSE)
  keep <- function(model, quantity, value, term = names(value)) {
    fits[[length(fits) + 1]] <<- data.frame(grid, model, quantity, term, value = signif(value, 7))
  }
  keep("firth", "estimate", coef(
    glm(collapsed ~ architecture + backbone + corpus, binomial, d, method = brglmFit, type = "AS_mean")
  ))
  models <- list(lmer = lmer(update(balanced_accuracy ~ architecture + corpus, sources), d))
  if (grid != "separated") {
    models$glmer <- glmer(update(collapsed ~ architecture + corpus, sources), d, binomial,
      control = glmerControl("bobyqa")
    )
  }
  for (model in names(models)) {
    spread <- as.data.frame(VarCorr(models[[model]]))
    keep(model, "estimate", fixef(models[[model]]))
    keep(model, "sd", spread$sdcor, spread$grp)
    keep(model, "loglik", c(logLik(models[[model]])), "model")
  }
}
write.csv(do.call(rbind, fits), "fits.csv", row.names = FALSE, quote = FALSE)
