"""What a kubelet would grant a container of a rendered pod. A field not understood is an error."""

import json
import os
import stat
from pathlib import Path

from container import bundle

SECCOMP_ROOT = "var/lib/kubelet/seccomp"
# A container's network has only its loopback.
POD_FIELDS = {"status.podIP": "127.0.0.1"}

POD = {"containers", "initContainers", "hostUsers", "securityContext", "volumes"}
CONTAINER = {"command", "env", "securityContext", "volumeMounts"}
SECURITY = {
    *("runAsUser", "runAsGroup", "fsGroup", "capabilities", "allowPrivilegeEscalation"),
    *("readOnlyRootFilesystem", "procMount", "seccompProfile"),
}
# These grant nothing.
HARMLESS = {
    *("name", "image", "imagePullPolicy", "ports", "resources", "terminationMessagePolicy"),
    *("startupProbe", "readinessProbe", "livenessProbe", "lifecycle", "nodeSelector"),
    *("topologySpreadConstraints", "terminationGracePeriodSeconds", "runAsNonRoot"),
    "fsGroupChangePolicy",
}
# Unless these are false, a kubelet adds a mount and variables.
SWITCHED_OFF = {"automountServiceAccountToken", "enableServiceLinks"}


class Node:
    """`folder` is its root. Claims and host paths last as long as it does."""

    def __init__(self, folder, objects, secrets):
        self.folder, self.objects, self.secrets = folder, objects, secrets
        self._pods = 0

    def grants(self, pod, container):
        assert set(pod) <= POD | HARMLESS | SWITCHED_OFF
        assert all(pod[name] is False for name in SWITCHED_OFF)
        assert set(container) <= CONTAINER | HARMLESS
        security = pod["securityContext"] | container["securityContext"]
        # crun is given no AppArmor profile, which is what this asks for.
        assert security.pop("appArmorProfile", None) in (None, {"type": "Unconfined"})
        assert set(security) <= SECURITY | HARMLESS
        assert security["capabilities"] == {"drop": ["ALL"]}
        group = security.get("fsGroup")
        self._pods += 1
        volumes = {volume["name"]: volume for volume in pod["volumes"]}
        mounts = [self._mount(m, volumes[m["name"]], group) for m in container["volumeMounts"]]
        return bundle.Grants(
            uid=security["runAsUser"],
            gid=security["runAsGroup"],
            groups=[group] if group else [],
            own_ids=not pod.get("hostUsers", True),
            read_only_root=security.get("readOnlyRootFilesystem", False),
            no_new_privileges=not security.get("allowPrivilegeEscalation", True),
            masked_proc=security.get("procMount") != "Unmasked",
            seccomp=self._seccomp(security["seccompProfile"]),
            mounts=mounts,
            variables=self.variables(container),
            **({"command": container["command"]} if "command" in container else {}),
        )

    def _seccomp(self, profile):
        # The default profile is an engine's, and there is no engine here.
        if profile["type"] == "RuntimeDefault":
            return None
        return json.loads((self.folder / SECCOMP_ROOT / profile["localhostProfile"]).read_text())

    def variables(self, container):
        found = {entry["name"]: self._value(entry) for entry in container.get("env", [])}
        return {name: value for name, value in found.items() if value is not None}

    def _value(self, entry):
        match entry:
            case {"value": value}:
                return value
            case {"valueFrom": {"fieldRef": {"fieldPath": path}}}:
                return POD_FIELDS[path]
        wanted = entry["valueFrom"]["secretKeyRef"]
        secret = self.secrets[wanted["name"]]
        return secret.get(wanted["key"]) if wanted.get("optional") else secret[wanted["key"]]

    def _mount(self, mount, volume, group):
        assert set(mount) <= {"name", "mountPath", "readOnly"}
        own = self.folder / f"pods/{self._pods}/{volume['name']}"
        match volume:
            case {"hostPath": {"path": path, "type": "DirectoryOrCreate"}}:
                source = prepare(self.folder / Path(path).relative_to("/"), 0o755)
            case {"persistentVolumeClaim": {"claimName": name}}:
                source = prepare(self.folder / "claims" / name, 0o755, group)
            case {"emptyDir": _}:
                source = prepare(own, 0o777, group)
            case {"configMap": {"name": name}}:
                source = prepare(own, 0o755, group)
                for file, text in self.objects.find("ConfigMap", name)["data"].items():
                    (source / file).write_text(text, encoding="utf-8")
            case _:
                raise AssertionError(f"unknown volume: {volume}")
        return bundle.bind(source, mount["mountPath"], "ro" if mount.get("readOnly") else "rw")


def prepare(folder, mode, group=None):
    """A volume is root's. With fsGroup it is also that group's, as is all that is made in it."""
    folder.mkdir(parents=True, exist_ok=True)
    if group:
        os.chown(folder, -1, group)
        mode |= stat.S_ISGID | stat.S_IRWXG
    folder.chmod(mode)
    return folder


def probe_command(container, kind):
    """A kubelet asks at the pod's address, so this avoids the usual one of the loopback."""
    wanted = container[kind]["httpGet"]
    [port] = (
        port["containerPort"] for port in container["ports"] if port["name"] == wanted["port"]
    )
    return ["curl", "--fail", "--silent", f"http://127.0.0.2:{port}{wanted['path']}"]
