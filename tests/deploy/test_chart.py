"""What the chart renders, and what it refuses."""

import ipaddress

import pytest

from .helm import CHART, MANY_REPLICAS, ONE_REPLICA
from .node import Node


@pytest.fixture(scope="module")
def many(helm):
    return helm.render(MANY_REPLICAS)


def selects(selector, template):
    return selector.items() <= template["metadata"]["labels"].items()


def test_it_passes_lint(helm):
    helm.run("lint", "--strict", CHART, values=MANY_REPLICAS)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({}, "Set image.repository"),
        (ONE_REPLICA | {"keys": {}}, "Set keys.secret"),
        (ONE_REPLICA | {"replicas": 2}, "SQLite serves only one replica"),
        (ONE_REPLICA | {"autoscaling": {"enabled": True}}, "SQLite serves only one replica"),
        (ONE_REPLICA | {"s3": {"bucket": "files"}}, "Set database.secret"),
        (ONE_REPLICA | {"seccomp": {"install": False}}, "seccomp.localhostProfile"),
        (ONE_REPLICA | {"appArmor": {"type": "Localhost"}}, "appArmor.localhostProfile"),
        (ONE_REPLICA | {"replicaCount": 2}, "replicaCount"),
        (MANY_REPLICAS | {"s3": {}}, "Set s3.bucket"),
        (MANY_REPLICAS | {"networkPolicy": {}}, "networkPolicy.egress"),
        (MANY_REPLICAS | {"autoscaling": {"enabled": True, "maxReplicas": 1}}, "is above"),
        (MANY_REPLICAS | {"resources": {"requests": {"cpu": None}}}, "resources.requests.cpu"),
    ],
)
def test_values_that_cannot_work_are_refused(helm, values, message):
    done = helm.attempt("template", CHART, values=values)
    assert done.returncode != 0
    assert message in done.stderr


def test_replicas_get_their_storage_and_their_address(helm):
    s3 = MANY_REPLICAS["s3"] | {"options": {"disable_bulk_delete": True}}
    many = helm.render(MANY_REPLICAS | {"s3": s3})
    secrets = {
        "keys": {"admin-key": "admin", "encryption-key": "shared"},
        "fumehood-database": {"url": "postgres://database"},
        "fumehood-s3": {"access-key-id": "id", "secret-access-key": "secret"},
    }
    variables = Node(None, many, secrets).variables(*many.template()["spec"]["containers"])
    assert {n: v for n, v in variables.items() if "STORAGE" in n or "REPLICA" in n} == {
        "FUMEHOOD_STORAGE__DATABASE_URL": "postgres://database",
        "FUMEHOOD_STORAGE__ENCRYPTION_KEY": "shared",
        "FUMEHOOD_STORAGE__S3__OPTIONS__DISABLE_BULK_DELETE": "true",
        "FUMEHOOD_STORAGE__S3__BUCKET": "fumehood",
        "FUMEHOOD_STORAGE__S3__ENDPOINT": MANY_REPLICAS["s3"]["endpoint"],
        "FUMEHOOD_STORAGE__S3__REGION": MANY_REPLICAS["s3"]["region"],
        "FUMEHOOD_STORAGE__S3__ACCESS_KEY_ID": "id",
        "FUMEHOOD_STORAGE__S3__SECRET_ACCESS_KEY": "secret",
        "FUMEHOOD_REPLICA__LISTEN": "0.0.0.0:7879",
        "FUMEHOOD_REPLICA__ADDRESS": "127.0.0.1",
        "FUMEHOOD_REPLICA__LEASE_SECONDS": "15",
        "FUMEHOOD_REPLICA__SAVE_SECONDS": "60",
    }


def test_replicas_have_the_privileges_of_the_pod_that_is_run_and_no_claim(helm, many):
    def privileges(objects):
        pod = objects.template()["spec"]
        [container] = pod["containers"]
        return pod["hostUsers"], pod["securityContext"], container["securityContext"]

    assert privileges(many) == privileges(helm.render(ONE_REPLICA))
    assert all("emptyDir" in volume for volume in many.template()["spec"]["volumes"])
    assert not many.find("PersistentVolumeClaim")


def test_the_autoscaler_alone_sets_the_number_of_replicas(many):
    assert many.find("HorizontalPodAutoscaler")["spec"]["scaleTargetRef"]["name"] == "fumehood"
    assert "replicas" not in many.find("Deployment")["spec"]


def test_selectors_tell_servers_from_installers(many):
    for selector in (
        many.find("Service")["spec"]["selector"],
        many.find("PodDisruptionBudget")["spec"]["selector"]["matchLabels"],
        many.find("NetworkPolicy")["spec"]["podSelector"]["matchLabels"],
    ):
        assert selects(selector, many.template())
        assert not selects(selector, many.template("DaemonSet", "fumehood-seccomp"))


def test_only_replicas_reach_the_hop(many):
    policy = many.find("NetworkPolicy")["spec"]
    replicas, hop = [{"podSelector": policy["podSelector"]}], [{"port": 7879}]
    assert policy["ingress"] == [
        {"from": [{"podSelector": {}}], "ports": [{"port": 7878}]},
        {"from": replicas, "ports": hop},
    ]
    assert policy["egress"][1:] == [
        {"to": replicas, "ports": hop},
        *MANY_REPLICAS["networkPolicy"]["egress"],
    ]


def test_empty_lists_admit_nobody_and_the_internet_is_only_public(helm):
    wanted = {"networkPolicy": {"clients": [], "dns": [], "internet": True}}
    policy = helm.render(ONE_REPLICA | wanted).find("NetworkPolicy")["spec"]
    assert not policy["ingress"]
    [rule] = policy["egress"]

    def admits(address):
        def holds(network):
            return ipaddress.ip_address(address) in ipaddress.ip_network(network)

        blocks = (peer["ipBlock"] for peer in rule["to"])
        return any(holds(b["cidr"]) and not any(map(holds, b.get("except", []))) for b in blocks)

    assert all(map(admits, ["203.0.113.1", "2001:db8::1"]))
    private = ["10.1.1.1", "172.20.0.1", "192.168.1.1", "100.100.0.1", "169.254.0.1", "fd00::1"]
    assert not any(map(admits, private))
