"""The console in a real browser, and the routes that exist for it."""
