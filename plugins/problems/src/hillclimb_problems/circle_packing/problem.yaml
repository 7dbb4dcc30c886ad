metric: sum of radii
higher_is_better: true
baseline: baseline.py
run: run.py
score: score.py
time_limit_s: 10
chart_baselines:
  5 by 5 grid and one more: 2.54142
  record: 2.63598
