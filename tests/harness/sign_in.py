"""Signing in over plain HTTP, as the console does."""

from .client import expect


def try_sign_in(client, secret, user=None, **headers):
    """The client keeps no cookie, so that each test says which one it sends."""
    headers["Authorization"] = f"Bearer {secret}"
    response = client.post("/v1/sign-in", headers=headers, params={"user": user} if user else {})
    client.cookies.clear()
    return response


def cookie_of(client, secret, user=None):
    """A `Cookie` header's value."""
    response = try_sign_in(client, secret, user)
    expect(response, 200)
    return response.headers["set-cookie"].split(";")[0]


def signed_in(server, secret, user=None):
    """A client with a cookie and no key."""
    client = server.connect()
    client.headers.update({"Cookie": cookie_of(client, secret, user), "Fumehood-Console": "1"})
    return client


def token_of(url):
    return url.partition("/console/#sign-in=")[2]
