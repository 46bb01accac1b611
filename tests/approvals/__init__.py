"""Approvals: what is shown, who decides, and what a decision allows."""
