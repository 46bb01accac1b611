"""A real Kubernetes API server and its etcd, on loopback. It has no node and no controller."""

import secrets
import ssl
import subprocess
from contextlib import contextmanager

import httpx
import trustme

from harness import programs, scaled, wait_until


def minor_version(program):
    return int(subprocess.check_output([program, "--version"], text=True).split(".")[1])


@contextmanager
def running(log, program, options):
    with log.open("w") as output:
        flags = [f"--{name}={value}" for name, value in options.items()]
        process = subprocess.Popen([program, *flags], env={}, stdout=output, stderr=output)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


@contextmanager
def start(folder):
    """Yields a client with every right. Its `kubeconfig` gives the same."""
    etcd = programs.require("etcd", "conda-forge's etcd")
    api_server = programs.require("kube-apiserver", "conda-forge's kubernetes-server")
    port, *etcd_ports = programs.free_ports(3)
    store, peers = (f"http://127.0.0.1:{number}" for number in etcd_ports)
    url, token, authority = f"https://127.0.0.1:{port}", secrets.token_hex(16), trustme.CA()
    issued = authority.issue_cert("127.0.0.1")
    authority.cert_pem.write_to_path(authority_file := folder / "authority.pem")
    issued.cert_chain_pems[0].write_to_path(certificate := folder / "certificate.pem")
    issued.private_key_pem.write_to_path(key := folder / "key.pem")
    (folder / "tokens").write_text(f"{token},suite,suite,system:masters\n")

    etcd_options = {
        "data-dir": folder / "etcd",
        "listen-client-urls": store,
        "advertise-client-urls": store,
        "listen-peer-urls": peers,
        "initial-advertise-peer-urls": peers,
        "initial-cluster": f"default={peers}",
        "unsafe-no-fsync": "true",
    }
    options = {
        "etcd-servers": store,
        "bind-address": "127.0.0.1",
        "advertise-address": "127.0.0.1",
        # The usual one refuses to publish a loopback address.
        "endpoint-reconciler-type": "none",
        "secure-port": port,
        "tls-cert-file": certificate,
        "tls-private-key-file": key,
        "token-auth-file": folder / "tokens",
        "anonymous-auth": "false",
        "service-account-issuer": url,
        "service-account-key-file": key,
        "service-account-signing-key-file": key,
        "service-cluster-ip-range": "192.0.2.0/24",
        # Without a controller, nothing would lift its hold on a deleted claim.
        "disable-admission-plugins": "StorageObjectInUseProtection",
    }
    # From 1.35 this is how Pod Security always treats a pod with a user namespace.
    if minor_version(api_server) < 35:
        options["feature-gates"] = "UserNamespacesPodSecurityStandards=true"
    with (
        running(folder / "etcd.log", etcd, etcd_options),
        running(log := folder / "api-server.log", api_server, options) as process,
        httpx.Client(
            base_url=url,
            headers={"Authorization": f"Bearer {token}"},
            verify=ssl.create_default_context(cafile=authority_file),
            timeout=scaled(60),
            trust_env=False,
        ) as client,
    ):

        def is_ready():
            assert process.poll() is None, log.read_text()[-2000:]
            try:
                return client.get("/readyz").is_success
            except httpx.TransportError:
                return False

        wait_until(is_ready, "the API server is ready", 120)
        cluster = {"server": url, "certificate-authority": str(authority_file)}
        client.kubeconfig = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "suite", "cluster": cluster}],
            "users": [{"name": "suite", "user": {"token": token}}],
            "contexts": [{"name": "suite", "context": {"cluster": "suite", "user": "suite"}}],
            "current-context": "suite",
        }
        yield client
