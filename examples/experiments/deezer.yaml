# The simulation in "Evaluating Bandit Policies Across Datasets" (Claffey, Ick, Ma and Turkel).
# DATA holds deezer/playlist_features.csv, from github.com/deezer/carousel_bandits.
#
#   opelint experiment examples/experiments/deezer.yaml --data DATA --out deezer
#
# The users are synthetic unless you add Deezer's own, from Zenodo record 4048678:
#
#   --set users=deezer/user_features.csv
format: 1
title: The paper's 17 bandits on Deezer's carousel

variables:
  users: null
  population_seed: 0
  seeds: [0]

dataset:
  kind: carousel
  playlist_features: deezer/playlist_features.csv
  user_features: ${users}
  population_seed: ${population_seed}
  batches: 100
  batch_users: 20000
  cascade: first

bandits: all
seeds: ${seeds}
