"""MAP-Elites with islands for hillclimb, and its feature dimensions."""
