"""The installer's sandbox, its limits, the scanner, the cache and the audit log."""

import ast
import json
import os
import shutil
import ssl
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import trustme

from harness import assert_problem, wait_until
from harness.environment import CACHE_DIR
from harness.session import Session

from . import samples
from .conftest import LOGINS, PASSWORD, TOKEN, failed, install, own_server, python, refused
from .mirror import Mirror


def test_no_packages_code_runs_unless_allowed(create):
    session = create("listed")
    failed(session, "wheels", pip=["built"])
    failed(session, "outsider takes local from outside the registry", npm=["outsider"])
    install(session, npm=["scripted"])
    assert session.shell("ls /node_modules/scripted") == "lib\npackage.json\n"


def test_a_build_sees_no_data_or_password_and_only_reads_its_mirror(create, tenant, mirror, canary):
    upload = tenant.upload("payroll.csv", b"user-data")
    session = create("building", env={"KEY": "user-variable"}, input_files=[upload["id"]])
    install(session, pip=["curious"])
    seen = ast.literal_eval(python(session, "import curious.build as b; print(b.SEEN)"))

    assert mirror.host in seen["text"]
    for secret in (PASSWORD, LOGINS[0].split()[1], TOKEN, "user-variable", "user-data"):
        assert secret not in seen["text"]
    assert (seen["inputs"], seen["upload"], seen["canary"]) == ([], 403, 403)
    assert canary.requests == []
    assert all(method != "POST" for method, _ in mirror.requests)


def test_only_plain_files_come_out_and_they_are_read_only(create):
    session = create("building")
    failed(session, '"linker/link" in it is a link', npm=["linker"])
    assert install(session, npm=["scripted"]) == {"scripted": "1.0.0"}
    assert session.shell("cd /node_modules/scripted; stat -c %a ran program") == "644\n755\n"
    assert "Read-only" in session.command("touch /node_modules/scripted/new")["stderr"]


def test_time_and_size_are_limited(create):
    failed(create("hasty"), "time limit of 0.5 s", pip=["stalled"])
    session = create("small")
    failed(session, "limit of 1 MiB", pip=["huge"])
    assert install(session, pip=["half"]) == {"half": "1.0"}
    failed(session, "limit of 1 MiB", pip=["half2"])
    assert install(session) == {"half": "1.0"}


def test_the_scanner_decides_even_what_another_profile_has_cached(create, place):
    assert install(create("folder"), pip=["flagged"]) == {"flagged": "1.0"}
    session = create("scanned")
    refused(session, "scanner refused it: payload.py looks wrong", pip=["flagged"])
    refused(session, "scanner refused it", pip=["flagged"])
    assert install(session, pip=["beta"]) == {"beta": "2.0"}
    told = json.loads((place / "scanner.py.log").read_text().splitlines()[-1])
    assert told == [{"manager": "pip", "name": "beta", "version": "2.0", "source": "wheel folder"}]
    refused(create("broken-scanner"), "scanner could not be run", pip=["beta"])


def test_installs_are_cached_for_each_tenant_and_audited(create, tenant, server, mirror):
    first, second = create("mirror"), create("mirror")
    install(first, pip=["beta"], reason="for a chart")
    mirror.requests.clear()
    assert second.shell("pip install beta && beta").endswith("beta ran\n")
    assert mirror.requests == []
    server.new_tenant().run("1", profile="mirror", packages={"pip": ["beta"]})
    assert mirror.requests != []
    refused(first, "the template has", pip=["numpy==1.0"], reason="habit")

    fetched, cached, refusal = sorted(tenant.audit(action="install"), key=lambda e: e["time"])
    beta = {"manager": "pip", "name": "beta", "version": "2.0", "source": mirror.url}
    assert (fetched["packages"], fetched["reason"]) == ([beta], "for a chart")
    assert (fetched["session_id"], fetched["status"]) == (first.id, "success")
    assert (fetched["cached"], cached["cached"], cached["packages"]) == (False, True, [beta])
    assert "Typed" in cached["reason"]
    assert (refusal["status"], "the template has" in refusal["reason"]) == ("rejected", True)
    assert refusal["requested"] == {"pip": ["numpy==1.0"], "npm": [], "reason": "habit"}


def test_packages_outlast_a_reset_a_restart_and_the_cache_but_not_the_rules(place):
    with own_server(place, {"packages": {"cache_mib": 1}}) as server:
        session = Session(server.start().client, profile="folder")
        install(session, pip=["half"])
        install(session, pip=["half2"])
        assert [path.name for path in server.package_cache.glob("*/files/half*/data")] == ["data"]
        session.post("/reset")
        assert session.shell("half") == "half ran\n"
        server.restart()
        assert session.shell("half && half2") == "half ran\nhalf2 ran\n"

        server.env["FUMEHOOD_PROFILES__FOLDER__PACKAGES__PIP__BLOCKED__EXTEND"] = "half"
        server.restart()
        assert session.command("python -c 'import half'")["exit_code"] == 1
        assert session.fetch("/packages") == {"items": []}


def test_installs_take_turns(place, mirror):
    settings = {"packages": {"concurrency": 1}, "queue": {"max_wait_seconds": 0.1}}
    with own_server(place, settings) as server, ThreadPoolExecutor() as pool:
        server.start()
        first, second = (Session(server.client, profile="mirror") for _ in range(2))
        mirror.requests.clear()
        stalled = pool.submit(first.try_post, "/packages", pip=["stalled"])
        wait_until(lambda: mirror.requests, "the first install is under way")
        assert_problem(second.try_post("/packages", pip=["beta"]), 429, "other installs")
        mirror.release.set()
        assert stalled.result().status_code == 422
        mirror.release.clear()
        assert install(second, pip=["beta"]) == {"beta": "2.0"}


def forget_the_machines_sources(server):
    theirs = ("PIP_", "UV_", "NPM_", "SSL_CERT_FILE", "FUMEHOOD_WHEEL_DIR")
    theirs += ("HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
    server.env = {k: v for k, v in server.env.items() if not k.upper().startswith(theirs)}


def test_uvs_own_file_a_shim_for_it_and_a_company_proxy_are_used(place, canary, tmp_path):
    with closing(Mirror()) as proxy, own_server(place) as server:
        proxy.add_python(*samples.wheel("tqdm", "0.2"))
        proxy.pages = {canary.url + path: page for path, page in proxy.pages.items()}
        (tmp_path / "uv.toml").write_text(f'[[index]]\nurl = "{canary.url}/simple"\ndefault = true')
        uv = shutil.which("uv") or next(CACHE_DIR.glob("tools/uv-*"))
        (tmp_path / "uv").write_text(f'#!/bin/sh\nexec "{uv}" "$@"')
        (tmp_path / "uv").chmod(0o755)
        forget_the_machines_sources(server)
        server.env |= {
            "PATH": f"{tmp_path}:{server.env['PATH']}",
            "PIP_CONFIG_FILE": os.devnull,
            "UV_CONFIG_FILE": str(tmp_path / "uv.toml"),
            "HTTPS_PROXY": proxy.url,
        }
        session = Session(server.start().client, profile="agent")
        assert install(session, pip=["tqdm"]) == {"tqdm": "0.2"}
        assert canary.requests == []


def test_a_mirror_sends_the_installer_only_to_listed_hosts(create, mirror, downloads):
    name, content = samples.wheel("remote")
    downloads.add_python(name, content)
    mirror.pages["/simple/remote/"] = f'<a href="{downloads.url}/files/{name}">{name}</a>'.encode()
    failed(create("mirror"), "packages.download_hosts", pip=["remote"])
    assert downloads.requests == []
    assert install(create("building"), pip=["remote"]) == {"remote": "1.0"}


def test_the_hosts_own_index_registry_logins_and_authority_are_used(place, tmp_path):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("localhost").configure_cert(tls)
    authority.cert_pem.write_to_path(certificate := tmp_path / "authority.pem")
    with closing(Mirror(LOGINS, tls)) as company:
        company.add_python(*samples.wheel("tqdm", "0.1"))
        company.add_npm(*samples.npm_package("dayjs", "0.1.0"))
        index = f"https://me:{PASSWORD}@{company.host}/simple"
        (tmp_path / "pip.conf").write_text(f"[global]\nindex-url = {index}\ncert = {certificate}")
        (tmp_path / "npmrc").write_text(
            f"registry={company.url}/npm/\ncafile={certificate}\n"
            f"//{company.host}/npm/:_authToken=${{COMPANY_TOKEN}}\n"
        )
        with own_server(place) as server:
            forget_the_machines_sources(server)
            server.env |= {
                "PIP_CONFIG_FILE": str(tmp_path / "pip.conf"),
                "NPM_CONFIG_USERCONFIG": str(tmp_path / "npmrc"),
                "COMPANY_TOKEN": TOKEN,
            }
            session = Session(server.start().client, profile="agent")
            assert install(session, pip=["tqdm"], npm=["dayjs"]) == {
                "tqdm": "0.1",
                "dayjs": "0.1.0",
            }
            assert PASSWORD not in server.log + json.dumps(server.client.audit())
