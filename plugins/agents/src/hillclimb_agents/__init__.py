"""Claude Code, Codex and OpenAI-compatible models as hillclimb agents."""
