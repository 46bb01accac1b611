"""The analyst's whole loop, against a scripted model and real sandboxes."""
