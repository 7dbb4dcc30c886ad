"""The bundled problems. Each folder here is a problem folder, and holds no importable code."""

# `mutate` cannot turn these baselines into anything that touches files or the network.
sandbox_optional = True
