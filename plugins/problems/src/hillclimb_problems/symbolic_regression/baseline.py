def model(x, y, z):
    """A first guess: a plane."""
    return 1.0 + 0.5 * x + 0.5 * y + 0.5 * z
