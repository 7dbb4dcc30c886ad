# For `hillclimb openevolve` without --config. The section alone selects map-elites.
database: {}
