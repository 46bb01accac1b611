"""One user who asks questions about a small table."""

from harness import expect
from harness.model import script

KEY = "model-key-0123456789"
SALES = "region,revenue,owner\nEMEA,1200.5,Ada\nAPAC,800,Bo\nEMEA,300,Cy\nLATAM,199.5,Di\n"
TOTALS = script("""
totals = df.groupby("region")["revenue"].sum()
most = totals.max()
save_summary({"best": totals.idxmax(), "amount": most, "share": most / totals.sum()})
""")
ANSWER = "EMEA leads with 1,500.5, or 60% of revenue."


def model_settings(model, **more):
    return {"model_name": "scripted", "model_url": model.url, "model_key": KEY} | more


def codes(analysis):
    return [warning["code"] for warning in analysis["warnings"]]


def errors(analysis):
    return [retry["error"]["name"] for retry in analysis["retries"]]


def unsupported(analysis):
    return [claim["text"] for claim in analysis["claims"] if claim["source"] is None]


class Desk:
    def __init__(self, client, model):
        self.client, self.model = client, model

    def upload(self, content=SALES, name="sales.csv"):
        return self.client.upload(name, content if isinstance(content, bytes) else content.encode())

    def try_ask(self, *replies, question="Which region sold most?", **fields):
        self.model.will_say(*replies)
        if "files" not in fields and "conversation" not in fields:
            fields["files"] = [self.upload()["id"]]
        return self.client.post("/v1/analyses", json={"question": question, **fields})

    def ask(self, *replies, status="answered", **fields):
        analysis = expect(self.try_ask(*replies, **fields), 200, 202)
        assert analysis["status"] == status, (analysis["error"], analysis["retries"])
        return analysis

    def decide(self, analysis, decision="approve", **fields):
        """The request that the analysis waited for, and the analysis after it."""
        path = f"/v1/approvals/{analysis['approval_id']}"
        request = self.client.fetch(path)
        body = {"decision": decision, "digest": request["digest"], **fields}
        expect(self.client.post(f"{path}/decision", json=body), 200)
        return request, self.client.fetch(f"/v1/analyses/{analysis['id']}", wait_seconds=60)
