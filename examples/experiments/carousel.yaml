# A small synthetic carousel that needs no download:
#
#   opelint experiment examples/experiments/carousel.yaml --out carousel
format: 1
title: Seven bandits on a synthetic carousel

dataset:
  kind: carousel
  playlists: 200
  users: 20000
  segments: 10
  batches: 50
  batch_users: 2000
  cascade: first

bandits:
  - egreedy_explore
  - etc_explore
  - kl_ucb
  - ts_pessimistic
  - seg_ts_pessimistic
  - lin_egreedy_explore
  - {name: seg_egreedy_5%, kind: seg_egreedy, epsilon: 0.05}

seeds: [0, 1, 2]
