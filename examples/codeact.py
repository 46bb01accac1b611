"""One run makes a hundred read-only calls, and then a delete that needs approval.

pip install . && python examples/codeact.py
"""

from fumehood import Approval, Decision, Fumehood, ToolCall, tool

ORDERS = {number: {"id": number, "total": 10 + number} for number in range(100)}
ORDERS[73]["total"] = 0
ran = {"get_order": 0, "delete_order": 0}


@tool(risk="read_only")
def get_order(order_id: int) -> dict[str, int]:
    """Returns an order's `id` and `total`."""
    ran["get_order"] += 1
    return ORDERS[order_id]


@tool(risk="side_effect")
def delete_order(order_id: int, keep_copy: bool, call: ToolCall) -> str:
    """Deletes an order.

    Args:
        keep_copy: Whether the archive keeps a copy.
    """
    ran["delete_order"] += 1
    del ORDERS[order_id]
    return f"{call.user} deleted order {order_id}" + (", and a copy is kept" if keep_copy else "")


def review(approval: Approval) -> Decision:
    """Stands in for a person. The sandbox is frozen, with its clock stopped, until this returns."""
    call = approval.subject
    order, keep_copy = call.arguments["order_id"], call.arguments["keep_copy"]
    decision = Decision.approve() if keep_copy else Decision.deny("Keep a copy.")
    print(f"Asked about {call.tool}(order {order}, {keep_copy=}): {decision.kind}")
    return decision


# What a model might write. The hundred orders never enter its context.
CODE = """
orders = [call_tool("get_order", order_id=number) for number in range(100)]
[empty] = [order["id"] for order in orders if order["total"] == 0]
try:
    outcome = call_tool("delete_order", order_id=empty, keep_copy=False)
except ToolDenied as denial:
    print("The code was told:", denial.reason)
    outcome = call_tool("delete_order", order_id=empty, keep_copy=True)
outcome
"""


def main() -> None:
    with Fumehood.local(user="ada") as hood:
        result = hood.run(CODE, tools=[get_order, delete_order], on_approval=review)
    print(result.raise_for_status().stdout + result.value)
    print(f"Times run: {ran}")


if __name__ == "__main__":
    main()
