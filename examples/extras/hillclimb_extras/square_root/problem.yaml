metric: error
higher_is_better: false
baseline: baseline.py
