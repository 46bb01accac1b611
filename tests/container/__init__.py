"""The Dockerfile and the Compose file, under a container runtime."""
