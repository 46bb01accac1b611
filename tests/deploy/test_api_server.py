"""The chart against a real API server, which validates and admits but runs nothing."""

import copy

import pytest

from harness import expect

from . import api_server
from .helm import CHART, MANY_REPLICAS, ONE_REPLICA, Helm, parse

EVERY_OPTION = MANY_REPLICAS | {
    "image": {"repository": "registry.example/fumehood", "tag": "1", "pullSecrets": ["pull"]},
    "config": "[queue]\nserver = 10\n",
    "publicUrl": "https://fumehood.example",
    "s3": MANY_REPLICAS["s3"] | {"prefix": "2026"},
    "disruptionBudget": {"maxUnavailable": "25%"},
    "service": {"type": "NodePort", "port": 80, "annotations": {"note": "1"}},
    "networkPolicy": MANY_REPLICAS["networkPolicy"] | {"internet": True},
    "seLinuxOptions": {"type": "container_engine_t"},
    "runtimeClassName": "stronger",
    "serviceAccountName": "default",
    "priorityClassName": "system-cluster-critical",
    "nodeSelector": {"pool": "sandboxes"},
    "tolerations": [{"key": "sandboxes", "operator": "Exists"}],
    "affinity": {
        "nodeAffinity": {
            "requiredDuringSchedulingIgnoredDuringExecution": {
                "nodeSelectorTerms": [{"matchExpressions": [{"key": "ssd", "operator": "Exists"}]}]
            }
        }
    },
    "podLabels": {"team": "data"},
    "podAnnotations": {"note": "1"},
    "extraEnv": [{"name": "FUMEHOOD_LOG__LEVEL", "value": "debug"}],
    "extraVolumes": [{"name": "authority", "secret": {"secretName": "authority"}}],
    "extraVolumeMounts": [{"name": "authority", "mountPath": "/etc/authority"}],
}
OWN_PROFILES = {
    "seccomp": {"install": False, "localhostProfile": "fumehood.json"},
    "appArmor": {"type": "Localhost", "localhostProfile": "fumehood"},
}


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    with api_server.start(tmp_path_factory.mktemp("api-server")) as client:
        stronger = {"metadata": {"name": "stronger"}, "handler": "stronger"}
        expect(client.post("/apis/node.k8s.io/v1/runtimeclasses", json=stronger), 201)
        yield client


@pytest.fixture(scope="module")
def helm(api, tmp_path_factory):
    return Helm(tmp_path_factory.mktemp("helm"), api.kubeconfig)


class Namespace:
    def __init__(self, api, helm, name, level="privileged"):
        self.api, self.helm, self.name = api, helm, name
        metadata = {"name": name, "labels": {"pod-security.kubernetes.io/enforce": level}}
        expect(api.post("/api/v1/namespaces", json={"metadata": metadata}), 201)
        account = {"metadata": {"name": "default"}}
        expect(api.post(f"/api/v1/namespaces/{name}/serviceaccounts", json=account), 201)

    def deploy(self, values):
        """Installs or upgrades, and checks that the server kept each field of each object."""
        command = ["upgrade", "--install", "--namespace", self.name, "fumehood", CHART]
        release = parse(self.helm.run(*command, "--output", "yaml", values=values))[0]
        objects = parse(release["manifest"])
        for sent in objects:
            assert_holds(expect(self.get(sent), 200), sent)
        return objects

    def get(self, sent):
        group = "api/v1" if sent["apiVersion"] == "v1" else f"apis/{sent['apiVersion']}"
        plural = sent["kind"].lower().replace("policy", "policie") + "s"
        return self.api.get(f"/{group}/namespaces/{self.name}/{plural}/{sent['metadata']['name']}")

    def create_pod(self, template):
        """As a controller would. Admission judges pods, and not the templates for them."""
        pod = template | {"metadata": template["metadata"] | {"generateName": "pod-"}}
        path = f"/api/v1/namespaces/{self.name}/pods"
        return self.api.post(path, params={"fieldValidation": "Strict"}, json=pod)


def assert_holds(stored, sent, path=""):
    """The server drops an unknown field, or one behind a feature gate, without an error."""
    if isinstance(sent, dict):
        for key, value in sent.items():
            assert_holds(stored.get(key), value, f"{path}.{key}")
    elif isinstance(sent, list):
        for pair in zip(stored, sent, strict=True):
            assert_holds(*pair, f"{path}[]")
    else:
        assert stored == sent, path


def test_one_replica_installs_grows_to_many_and_leaves_its_volume(api, helm):
    namespace = Namespace(api, helm, "growing")
    one = namespace.deploy(ONE_REPLICA)
    assert one.find("Deployment")["spec"]["strategy"] == {"type": "Recreate"}
    claim = one.template()["spec"]["volumes"][0]["persistentVolumeClaim"]["claimName"]
    expect(namespace.create_pod(one.template()), 201)

    many = namespace.deploy(MANY_REPLICAS)
    assert {"HorizontalPodAutoscaler", "PodDisruptionBudget"} <= {sent["kind"] for sent in many}
    expect(namespace.create_pod(many.template()), 201)
    expect(namespace.create_pod(many.template("DaemonSet", "fumehood-seccomp")), 201)

    helm.run("uninstall", "--namespace", namespace.name, "fumehood")
    assert namespace.get(many.find("Deployment")).status_code == 404
    assert namespace.get(one.find("PersistentVolumeClaim", claim)).status_code == 200


def test_every_option_is_accepted(api, helm):
    namespace = Namespace(api, helm, "options")
    objects = namespace.deploy(EVERY_OPTION)
    server = expect(namespace.create_pod(objects.template()), 201)["spec"]
    installer = objects.template("DaemonSet", "fumehood-seccomp")
    expect(namespace.create_pod(installer), 201)

    assert server["runtimeClassName"] == "stronger"
    # The profile must reach each node that can get a server.
    for placement in ("nodeSelector", "tolerations", "affinity"):
        assert installer["spec"][placement] == objects.template()["spec"][placement]


def test_an_unmasked_proc_is_refused_with_the_nodes_ids(api, helm):
    template = copy.deepcopy(helm.render(ONE_REPLICA).template())
    del template["spec"]["hostUsers"]
    refusal = expect(Namespace(api, helm, "host-users").create_pod(template), 422)
    assert "hostUsers" in refusal["message"]


def test_with_profiles_on_the_nodes_it_meets_the_baseline_standard(api, helm):
    baseline = Namespace(api, helm, "baseline", "baseline")
    objects = baseline.deploy(ONE_REPLICA | OWN_PROFILES)
    assert not objects.find("DaemonSet", "fumehood-seccomp")
    expect(baseline.create_pod(objects.template()), 201)

    usual = helm.render(ONE_REPLICA)
    installer = usual.template("DaemonSet", "fumehood-seccomp")
    assert "AppArmor" in expect(baseline.create_pod(usual.template()), 403)["message"]
    assert "hostPath" in expect(baseline.create_pod(installer), 403)["message"]
