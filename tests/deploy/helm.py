"""Helm, with a home and a kubeconfig of its own, so that it knows of no real cluster."""

import json
import re
import subprocess

import yaml

from harness import programs
from harness.environment import CHECKOUT, scaled

CHART = CHECKOUT / "deploy/helm/fumehood"
GUIDE = (CHECKOUT / "docs/kubernetes.md").read_text(encoding="utf-8")

ONE_REPLICA = {"image": {"repository": "registry.example/fumehood"}, "keys": {"secret": "keys"}}
# The guide's example, so that what it shows is what is tested.
MANY_REPLICAS = ONE_REPLICA | yaml.safe_load(
    re.search(r"```yaml\n(database:.*?)```", GUIDE, re.DOTALL)[1]
)


class Objects(list):
    def find(self, kind, name="fumehood"):
        matches = (o for o in self if (o["kind"], o["metadata"]["name"]) == (kind, name))
        return next(matches, None)

    def template(self, kind="Deployment", name="fumehood"):
        return self.find(kind, name)["spec"]["template"]


def parse(manifest):
    return Objects(filter(None, yaml.safe_load_all(manifest)))


class Helm:
    def __init__(self, home, kubeconfig=None):
        self.program, self.home = programs.require("helm", "conda-forge's kubernetes-helm"), home
        (home / "kubeconfig").touch(0o600)
        (home / "kubeconfig").write_text(json.dumps(kubeconfig or {}))

    def attempt(self, *arguments, values=None):
        return subprocess.run(
            [self.program, *arguments, *(["--values", "-"] if values is not None else [])],
            input=json.dumps(values),
            env={"HOME": str(self.home), "KUBECONFIG": str(self.home / "kubeconfig")},
            capture_output=True,
            text=True,
            timeout=scaled(120),
        )

    def run(self, *arguments, values=None):
        done = self.attempt(*arguments, values=values)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def render(self, values, release="fumehood"):
        return parse(self.run("template", release, CHART, values=values))
