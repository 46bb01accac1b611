"""A conversation's default session."""

from concurrent.futures import ThreadPoolExecutor

from harness import wait_until
from harness.session import Session


def test_racing_calls_share_one_session(model, tenant):
    count = "calls = globals().get('calls', 0) + 1; calls"
    with ThreadPoolExecutor(4) as pool:
        texts = list(pool.map(model.python, [count] * 4))
    assert sorted(texts) == [f"status: success\nvalue: {number}" for number in range(1, 5)]
    [session] = tenant.every("/v1/sessions")
    assert session["conversation"] == "chat"
    assert session["labels"] == {"fumehood.default": "standard/default"}


def test_it_is_not_shared_with_another_conversation_user_profile_or_session(model, tenant):
    Session(tenant, conversation="chat").ok("own = 1")
    assert "NameError" in model.python("secret = 1; own")
    for query in ({"conversation": "other"}, {"user": "bob"}, {"profile": "agent"}):
        assert "NameError" in model.using(**query).python("secret"), query


def test_an_expired_session_is_replaced_and_the_model_told_once(model, tenant):
    brief = model.using(profile="brief")
    assert brief.python("x = 1") == "status: success\n(no output)"
    wait_until(lambda: tenant.every("/v1/sessions", state="expired"), "the session expires")
    text = brief.python("x")
    assert "NameError" in text
    assert "variables: lost. The earlier session expired" in text
    assert "variables: kept" not in text
    current = tenant.every("/v1/sessions")
    text = brief.python("2")
    # On a slow machine this session may have expired too.
    assert ("lost" in text) == (tenant.every("/v1/sessions")[:1] != current[:1])


def test_a_crash_says_what_became_of_the_variables(model):
    crash = "import os; x = 0; os.abort()"
    assert "variables: lost." in model.python(crash)
    model.python("x = 41")
    assert "variables: rolled back." in model.python(crash)
    assert model.python("x + 1") == "status: success\nvalue: 42"
