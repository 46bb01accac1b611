"""Templates built from a TOML file. Most start from nothing, so that they build quickly."""
