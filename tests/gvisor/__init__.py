"""A quick look at `isolation = "gvisor"`. scripts/test-gvisor runs the containment suite in it."""
