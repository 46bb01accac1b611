"""Writes the types of both SDKs and of the console from the OpenAPI document."""
