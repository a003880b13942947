# The replay in "Evaluating Bandit Policies Across Datasets" (Claffey, Ick, Ma and Turkel).
# DATA holds the folder obd/ of github.com/st-tech/zr-obp, or the full release under that name.
#
#   opelint experiment examples/experiments/open-bandit.yaml --data DATA --out men
#
# For another campaign add --set campaign=women. The paper has the full release and one seed:
#
#   --set campaign=all --set seeds=[0]
format: 1
title: Bandits replayed on the Open Bandit Dataset (${campaign})

variables:
  campaign: men
  seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]

dataset:
  kind: log
  logs: obd/random/${campaign}/${campaign}.csv
  features: [user_feature_*]

bandits:
  - random
  - egreedy_exploit
  - egreedy_explore
  - ts_naive
  - ts_pessimistic
  - etc_exploit
  - etc_explore
  - kl_ucb
  - lin_egreedy_exploit
  - lin_egreedy_explore

estimators: [ips, snips, dr]
seeds: ${seeds}
