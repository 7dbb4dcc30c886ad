"""Settings: their models, the YAML they are written in, and errors that point at the line."""
