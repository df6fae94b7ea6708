// The DIF model, with one ability per person. The scales are 1 unless the chain is handed a finished metric.
data {
  int<lower=1> N;
  int<lower=1> J;
  matrix[N, J] signs;  // 1 for a right answer and -1 for a wrong one
  vector[N] focal;
  real discrimination_prior, easiness_prior, dif_prior, impact_prior;
  vector[J] discrimination_scale, easiness_scale;
  real dif_centred_scale, impact_centred_scale;
  vector[N] ability_scale;
}
transformed data {
  vector[N * J] flat_signs = to_vector(signs);
  matrix[N, 2] design = append_col(rep_vector(1, N), -focal);
}
parameters {
  vector<multiplier=discrimination_scale>[J] discrimination;
  vector<multiplier=easiness_scale>[J] easiness;
  sum_to_zero_vector[J] dif_unscaled;
  real<multiplier=impact_centred_scale> impact_centred;
  vector<multiplier=ability_scale>[N] ability;
}
transformed parameters {
  vector[J] dif_centred = dif_centred_scale * dif_unscaled;
}
model {
  discrimination ~ normal(0, discrimination_prior);
  easiness ~ normal(0, easiness_prior);
  dif_centred ~ normal(0, dif_prior);
  impact_centred ~ normal(0, impact_prior);
  ability ~ normal(impact_centred * focal, 1);
  // One matrix product gives every predictor, with far fewer autodiff nodes than a loop over answers.
  matrix[N, J] predictor = append_col(ability, design) * append_col(discrimination, append_col(easiness, dif_centred))';
  target += std_normal_lcdf(flat_signs .* to_vector(predictor));
}
