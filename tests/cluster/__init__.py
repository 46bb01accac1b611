"""Several replicas that share PostgreSQL and a bucket."""
