"""examples/chat.py, on the official OpenAI client and a scripted model."""

import csv
import json
import subprocess
import sys
import threading
from collections import Counter
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from PIL import Image

from harness import scaled
from harness.environment import CHECKOUT

from .shop import decide, next_approval

SALES = CHECKOUT / "examples/sales.csv"
LOAD = "import pandas as pd\nsales = pd.read_csv('sales.csv')\n"


@contextmanager
def json_server(answer):
    """Answers each POST with `answer(path, body)`, and gives its URL."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            content = json.dumps(answer(self.path, body)).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def runs(code, **arguments):
    function = {"name": "run_python", "arguments": json.dumps({"code": code, **arguments})}
    return lambda _: {"tool_calls": [{"id": "call_1", "type": "function", "function": function}]}


def quotes(messages):
    return {"content": f"The tool said: {messages[-1]['content']}"}


def scripted(steps, requests):
    def answer(path, request):
        assert path == "/v1/chat/completions"
        requests.append(request)
        message = {"role": "assistant"} | steps[len(requests) - 1](request["messages"])
        reason = "tool_calls" if "tool_calls" in message else "stop"
        choice = {"index": 0, "message": message, "finish_reason": reason}
        return {"id": "1", "object": "chat.completion", "created": 0, "choices": [choice]}

    return json_server(answer)


def start_chat(model_url, tenant, folder, *arguments):
    return subprocess.Popen(
        [sys.executable, CHECKOUT / "examples/chat.py", "--model", "scripted", *arguments],
        # Nothing is inherited, so no setting can send a request elsewhere.
        env={
            "OPENAI_BASE_URL": f"{model_url}/v1",
            "OPENAI_API_KEY": "unused",
            "FUMEHOOD_URL": str(tenant.base_url),
            "FUMEHOOD_API_KEY": tenant.key,
            "PYTHONUTF8": "1",
        },
        cwd=folder,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        encoding="utf-8",
    )


def test_upload_failure_repair_chart_and_follow_up(tenant, tmp_path):
    steps = [
        runs(LOAD + "sales.groupby('Region').revenue.sum()", input_files=["sales.csv"]),
        runs("totals = sales.groupby('region').revenue.sum()\ntotals"),
        runs("totals.plot.bar(title='各地区收入');"),
        quotes,
        runs("totals.idxmax()"),
        quotes,
    ]
    requests = []
    with scripted(steps, requests) as url, start_chat(url, tenant, tmp_path, SALES) as chat:
        printed, _ = chat.communicate("Chart revenue by region.\nWhich is best?\n", scaled(120))
    assert chat.returncode == 0

    totals = Counter()
    for row in csv.DictReader(SALES.read_text().splitlines()):
        totals[row["region"]] += float(row["revenue"])
    [(best, most)] = totals.most_common(1)
    assert "sales.csv" in json.dumps(requests[0]["tools"])
    failure, repair, chart, follow_up = (
        message["content"] for message in requests[-1]["messages"] if message["role"] == "tool"
    )
    assert "error: KeyError (line 3): 'Region'" in failure
    assert f"{most:.1f}" in repair
    assert 'the chart "各地区收入", as figure_1.png' in chart
    assert follow_up == f'status: success\nvalue: "{best}"'
    assert follow_up in printed
    with Image.open(tmp_path / "fumehood-out/figure_1.png") as image:
        assert image.format == "PNG"
    assert tenant.every("/v1/sessions") == []


def test_it_waits_for_an_approval(tenant, tmp_path):
    with (
        scripted([runs("6 * 7"), quotes], []) as url,
        start_chat(url, tenant, tmp_path, "--profile", "asking") as chat,
    ):
        try:
            print("What is it?", file=chat.stdin, flush=True)
            approval = next_approval(tenant)
            assert approval["id"] in chat.stdout.readline()
            decide(tenant, approval)
            printed, _ = chat.communicate(timeout=scaled(60))
        finally:
            chat.kill()
    assert "value: 42" in printed
