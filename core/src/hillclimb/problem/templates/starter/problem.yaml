metric: largest error
higher_is_better: false
baseline: baseline.py   # the code to start from; each candidate is a solution.py like it
run: run.py             # step 1 runs the candidate, and saves its answer
score: score.py         # step 2 checks that answer, out of the candidate's reach
time_limit_s: 10        # for step 1
