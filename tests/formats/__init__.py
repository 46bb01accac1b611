"""What earlier releases stored."""
