"""The toolkit, and the adapters on it, each with the real package and a scripted model."""

import asyncio

import pytest

from fumehood import AsyncFumehood, Decision, tool

LOOP_THEN_SEND = """
total = sum(call_tool("price", item=item) for item in ("ab", "cde"))
for to in ("all", "ada"):
    try:
        print(call_tool("send", to=to, text=str(total)))
    except ToolDenied as denial:
        print("refused:", denial.reason)
"""


@tool(risk="read_only")
def price(item: str) -> int:
    """The price of an item."""
    return len(item)


def only_to_ada(approval):
    return approval.subject.arguments["to"] == "ada" or Decision.deny("Too many people.")


@pytest.fixture
def sent():
    return []


@pytest.fixture
def send(sent):
    def send(to: str, text: str) -> str:
        """Sends a message."""
        sent.append((to, text))
        return f"sent to {to}"

    return send


def test_the_vendors_own_objects_are_answered(hood, send, sent):
    from anthropic.types import ToolUseBlock
    from openai.types.chat import ChatCompletionMessageFunctionToolCall

    def from_openai(name, arguments):
        function = {"name": name, "arguments": arguments}
        return ChatCompletionMessageFunctionToolCall(
            id="call_1", type="function", function=function
        )

    chat = hood.scoped(conversation="c", on_approval=only_to_ada)
    kit = chat.toolkit([price, send])
    names = [each["function"]["name"] for each in kit.definitions()]
    block = ToolUseBlock(
        id="toolu_1", type="tool_use", name="execute_code", input={"code": LOOP_THEN_SEND}
    )

    coded = kit.answer(block)
    later = kit.answer(from_openai("run_python", '{"code": "total * 1001"}'))
    direct = kit.answer(from_openai("price", '{"item": "abcd"}'))
    mistaken = kit.answer(from_openai("run_python", "{not json"))

    assert names == ["run_python", "execute_code", "price", "send"]
    assert (coded.message["tool_use_id"], sent) == ("toolu_1", [("ada", "5")])
    assert "refused: Too many people." in coded.message["content"]
    assert (later.message["role"], later.run.value, direct.run.value) == ("tool", 5005, 4)
    assert "5005" in later.message["content"]
    assert (mistaken.run, mistaken.message["tool_call_id"]) == (None, "call_1")


@pytest.mark.parametrize("style", ["invoke", "ainvoke", "async client"])
def test_a_langchain_agent_runs_code_that_calls_tools(hood, connection, send, sent, style):
    from langchain.agents import create_agent
    from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
    from langchain_core.messages import AIMessage, ToolMessage
    from langchain_core.utils.function_calling import convert_to_openai_tool

    from fumehood.langchain import aget_tools, get_tools

    offered = {}

    class ScriptedModel(GenericFakeChatModel):
        def bind_tools(self, tools, **_):
            offered.update({each.name: convert_to_openai_tool(each)["function"] for each in tools})
            return self

    script = [
        AIMessage(
            "", tool_calls=[{"id": "1", "name": "execute_code", "args": {"code": LOOP_THEN_SEND}}]
        ),
        AIMessage("", tool_calls=[{"id": "2", "name": "run_python", "args": {"code": "total"}}]),
        AIMessage("Done."),
    ]
    model = ScriptedModel(messages=iter(script))
    request = {"messages": [("user", "Send the total.")]}, {"configurable": {"thread_id": 7}}

    async def with_async_client():
        async with AsyncFumehood(**connection, on_approval=only_to_ada) as client:
            return await create_agent(model, await aget_tools(client, [price, send])).ainvoke(
                *request
            )

    if style == "async client":
        state = asyncio.run(with_async_client())
    else:
        agent = create_agent(model, get_tools(hood.scoped(on_approval=only_to_ada), [price, send]))
        state = (
            agent.invoke(*request) if style == "invoke" else asyncio.run(agent.ainvoke(*request))
        )

    first, second = [message for message in state["messages"] if isinstance(message, ToolMessage)]
    assert offered["execute_code"]["parameters"]["required"] == ["code"]
    assert "refused: Too many people.\nsent to ada" in first.content
    assert (second.artifact["value"], sent) == (5, [("ada", "5")])


@pytest.mark.parametrize(("stateful", "follow_up"), [(True, "5005"), (False, "NameError")])
def test_an_agent_framework_agent_has_single_calls_approved(
    connection, send, sent, stateful, follow_up
):
    import agent_framework as framework

    from fumehood.agent_framework import FumehoodCodeActProvider

    calls = [
        ("execute_code", {"code": LOOP_THEN_SEND}),
        None,
        ("execute_code", {"code": "total * 1001"}),
        ("erase", {"to": "ada"}),
        None,
    ]
    requests, results, asked = [], [], []

    class ScriptedModel(framework.FunctionInvocationLayer, framework.BaseChatClient):
        async def _inner_get_response(self, *, messages, stream, options, **_):
            requests.append(dict(options))
            results.extend(c.result for c in messages[-1].contents if c.type == "function_result")
            content = "Done."
            if call := calls.pop(0):
                name, arguments = call
                content = framework.Content.from_function_call(
                    str(len(calls)), name, arguments=arguments
                )
            return framework.ChatResponse(messages=[framework.Message("assistant", [content])])

    @tool(risk="irreversible")
    def erase(to: str) -> str:
        return f"erased {to}"

    def review(approval):
        asked.append(approval.subject.tool)
        return only_to_ada(approval)

    tools = [
        framework.tool(price.function, additional_properties={"risk": "read_only"}),
        framework.tool(send),
        erase,
    ]

    async def converse():
        async with AsyncFumehood(**connection) as client:
            provider = FumehoodCodeActProvider(client, tools, on_approval=review, stateful=stateful)
            agent = framework.Agent(client=ScriptedModel(), context_providers=[provider])
            session = agent.create_session()
            return [(await agent.run(text, session=session)).text for text in ("Send.", "Erase.")]

    assert asyncio.run(converse()) == ["Done.", "Done."]
    execute_code, direct = requests[0]["tools"]
    assert (execute_code.name, direct.name) == ("execute_code", "erase")
    assert "The price of an item." in execute_code.description
    assert "call_tool" in requests[0]["instructions"]
    assert (asked, sent) == (["send", "send", "erase", "erase"], [("ada", "5")])
    for result, expected in zip(
        results, ["Too many people.", follow_up, "erased ada"], strict=True
    ):
        assert expected in result
