"""The proxy, tried against servers and resolvers that the tests start on loopback."""
