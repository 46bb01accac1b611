"""What each mode allows and refuses, through the API."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import assert_problem, expect

from .conftest import failed, install, python, refused, versions


def test_a_real_package_installs_from_the_index_for_one_session(create, tenant):
    session, other = create("agent"), create("agent")
    assert session.run("kept = 1\nimport tqdm")["error"]["name"] == "ModuleNotFoundError"

    assert session.value("%pip install tqdm\nimport tqdm\nlen(list(tqdm.trange(3))) + kept") == 4
    session.post("/packages", npm=["papaparse"])
    parsing = """require('papaparse').parse('a,"b,c"').data"""
    assert session.value(parsing, language="javascript") == [["a", "b,c"]]

    assert other.run("import tqdm")["error"]["name"] == "ModuleNotFoundError"
    assert other.fetch("/packages") == {"items": []}
    installed = session.fetch("/packages")["items"]
    assert [(each["manager"], each["name"]) for each in installed] == [
        ("pip", "tqdm"),
        ("npm", "papaparse"),
    ]
    assert all(each["source"] for each in installed)
    refused(session, "not on this profile's list", pip=["torch"])


@pytest.mark.parametrize("profile", ["standard", "strict", "code-node", "code-node-open"])
def test_the_other_built_in_profiles_install_nothing(tenant, profile):
    result = tenant.run("1", profile=profile, packages={"pip": ["tqdm"]})
    assert (result["status"], result["error"]["name"]) == ("rejected", "PackageRefused")
    assert "this profile allows no installs" in result["error"]["message"]
    result = tenant.run("1", profile=profile, packages={"pip": ["NumPy>=1"]})
    assert (result["status"], result.get("packages")) == ("success", None)


def test_a_listed_package_brings_its_dependencies_but_not_the_templates(create):
    session = create("listed")
    assert install(session, pip=["Alpha"]) == {"alpha": "1.0", "beta": "2.0"}
    refused(session, "it needs banned==1.0, which the operator has blocked", pip=["needs-banned"])
    refused(session, "the template has numpy", pip=["numpy==1.0"])
    failed(session, "numpy<1", pip=["needs-old-numpy"])
    refused(session, "Cannot install half:", pip=["gamma-ray", "half"])
    assert install(session) == {"alpha": "1.0", "beta": "2.0"}


def test_a_refusal_says_what_to_try(create):
    session = create("listed")
    refused(session, "Did you mean alpha?", pip=["alhpa"])
    refused(session, "Did you mean opencv-python-headless?", pip=["cv2"])
    refused(session, "Did you mean pillow? It is installed already.", pip=["PIL"])
    refused(session, "install one of alpha, beta, gamma-ray", pip=["torch"])
    refused(session, "Did you mean right?", npm=["rihgt"])
    failed(session, "no package named absent was found", npm=["absent"])
    failed(create("folder"), "pandsa was found. Did you mean pandas?", pip=["pandsa"])


def test_pins_hold_for_dependencies_too(create):
    session = create("pinned")
    installed = install(session, pip=["alpha"], npm=["left@^1"])
    assert installed == {"alpha": "1.0", "beta": "1.0", "left": "1.0.0", "right": "1.0.0"}
    refused(session, "allows only beta==1.0", pip=["beta==2.0"])
    refused(session, "banned==1.0, which this profile does not pin", pip=["needs-banned"])


def test_a_mirror_gives_whatever_it_holds(create, mirror):
    [package] = create("mirror").post("/packages", pip=["beta"])["items"]
    assert package == {"manager": "pip", "name": "beta", "version": "2.0", "source": mirror.url}
    refused(create("folder"), "no mirror for npm", npm=["right"])


def test_only_registry_requirements_are_taken(create, canary):
    session = create("mirror")
    address = f"{canary.url}/beta-2.0-py3-none-any.whl"
    for text in ("", address, f"beta @ {address}", "../beta", "--pre", f"beta\n-i {canary.url}"):
        assert_problem(session.try_post("/packages", pip=[text]), 400, "does not name a package")
    for text in (address, f"right@{address}", "right@npm:left", "right@file:..", "me/right"):
        assert_problem(session.try_post("/packages", npm=[text]), 400, "does not name a package")
    assert_problem(session.try_post("/packages", pip=["beta"] * 501), 400, "at most 500")
    assert canary.requests == []


def test_a_run_and_a_session_name_their_packages(tenant, create):
    code = "import beta; beta.VERSION"
    result = tenant.run(code, profile="listed", packages={"pip": ["beta<2"]})
    assert (result["value"], versions(result["packages"])) == ("1.0", {"beta": "1.0"})
    assert tenant.run(code, profile="listed")["error"]["name"] == "ModuleNotFoundError"

    session = create("listed", packages={"pip": ["beta"]}, startup={"code": "beta > ran"})
    assert session.shell("cat ran") == "beta ran\n"
    result = session.ok("gamma-ray", language="bash", packages={"pip": ["gamma-ray"]})
    assert versions(result["packages"]) == {"gamma-ray": "1.0"}


class TestApproval:
    def decide(self, tenant, decision, **fields):
        approval = tenant.fetch("/v1/approvals/next", wait_seconds=30)
        body = {"decision": decision, "digest": approval["digest"], **fields}
        expect(tenant.post(f"/v1/approvals/{approval['id']}/decision", json=body), 200)
        return approval["subject"]

    def test_an_unlisted_package_waits_for_a_person(self, create, tenant):
        session = create("asking")
        assert install(session, pip=["gamma-ray"]) == {"gamma-ray": "1.0"}
        with ThreadPoolExecutor() as pool:
            denied = pool.submit(session.try_post, "/packages", pip=["alpha"])
            self.decide(tenant, "deny", reason="too new")
            assert_problem(denied.result(), 403, "too new", "approval_denied")

            approved = pool.submit(install, session, pip=["Beta"], reason="for a chart")
            subject = self.decide(tenant, "approve")
            assert approved.result() == {"beta": "2.0", "gamma-ray": "1.0"}
        assert subject["packages"] == {"pip": ["beta"], "npm": [], "reason": "for a chart"}
        assert python(session, "import beta; print(beta.VERSION)") == "2.0"

    @pytest.mark.parametrize(
        "asking",
        [{"code": "%pip install beta\nimport beta"}, {"packages": {"pip": ["beta"]}}],
        ids=["typed", "named"],
    )
    def test_a_run_waits_too(self, tenant, asking):
        for decision, cause in (("deny", "not today"), ("approve", None)):
            run = tenant.submit(**{"code": "import beta", "profile": "asking"} | asking)
            tenant.wait_for_status(run, "awaiting_approval")
            self.decide(tenant, decision, reason=cause)
            error = tenant.result(run)["error"]
            assert cause in error["message"] if cause else error is None
