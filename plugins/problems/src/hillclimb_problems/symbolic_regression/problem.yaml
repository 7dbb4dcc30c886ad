metric: relative error
higher_is_better: false
baseline: baseline.py
run: run.py
score: score.py
time_limit_s: 5
holdout: true
holdout_inputs: holdout
private: private
