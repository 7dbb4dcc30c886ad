metric: excess bins (%)
higher_is_better: false
baseline: baseline.py
run: run.py
score: score.py
time_limit_s: 5
holdout: true
private: private
chart_baselines:
  first-fit: 4.44978
  best-fit: 4.17071
