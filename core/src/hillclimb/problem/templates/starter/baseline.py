def approximate(x):
    return 1.0 + 1.0 * x + 0.5 * x * x
