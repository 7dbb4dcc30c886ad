"""The agent `external`."""

from hillclimb.attempt.agent import Agent


class External(Agent):
    """Leave the writing to an agent outside, which calls `hillclimb ask` and `hillclimb tell`."""

    outside = True
