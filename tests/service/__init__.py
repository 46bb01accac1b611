"""Tenants, files, artifacts, audit, the queue and clean-up, through the real binary."""
