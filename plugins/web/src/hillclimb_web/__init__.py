"""The page: runs as data, and the script that draws them. `report` writes it, `watch` serves it."""
