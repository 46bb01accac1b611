"""Profiles: what each built-in one allows and refuses, and how an operator changes them."""
