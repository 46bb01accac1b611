"""What a sandbox cannot reach and cannot exceed, as root and as an ordinary user."""
