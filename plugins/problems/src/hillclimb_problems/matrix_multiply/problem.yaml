metric: milliseconds
higher_is_better: false
solution: kernel.c
baseline: baseline.c
run: run.py
score: score.py
time_limit_s: 60
run_alone: true
