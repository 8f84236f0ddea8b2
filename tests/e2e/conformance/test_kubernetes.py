"""What is particular to Kubernetes. keepup has only the Role that it ships; the tests set up as administrator."""

import base64
import json
import secrets
import socket

import pytest
import yaml

from harness import (
    BACKEND,
    ENGINE_FOLDER,
    ROOT,
    eventually,
    failed_checks,
    finish,
    kubectl,
    ok,
    processes_with,
    refused,
)
from images import load_image

pytestmark = pytest.mark.skipif(BACKEND != "kubernetes", reason="it needs a cluster")

NODE_ADDRESS = "10.77.0.1"


@pytest.fixture
def namespace():
    name = f"test-{secrets.token_hex(4)}"
    kubectl("create", "namespace", name)
    kubectl("-n", name, "apply", "-f", ROOT / "docs/kubernetes-role.yaml")
    kubectl("-n", name, "create", "rolebinding", "keepup", "--role=keepup", "--serviceaccount=sandboxes:runner")
    eventually(lambda: "default" in kubectl("-n", name, "get", "serviceaccounts"))
    yield name
    kubectl("delete", "namespace", name, "--wait=false")


def settings(k, **keys):
    k.configure(f"spares: 0\nkubernetes: {json.dumps(keys)}\n")


def apply(*objects):
    kubectl("apply", "-f", "-", input=yaml.safe_dump_all(objects))


def kubeconfig(k, user, **cluster):
    """Gives the variables for a kubeconfig with this login."""
    config = yaml.safe_load((ENGINE_FOLDER / "runner.yaml").read_text())
    config["users"][0]["user"] = user
    config["clusters"][0]["cluster"].update(cluster)
    return {"KUBECONFIG": f"{k.home}/absent:{k.write(k.home / 'cluster/config', yaml.safe_dump(config))}"}


def test_the_pod_and_its_record(k):
    settings(k, node_selector={"kubernetes.io/hostname": "node-1"})
    run = k.start_ready(
        "test ! -e /var/run/secrets && echo ready; cat", "--memory", "300M", "--timeout", "5m", "-e", "A=made-up"
    )
    [pod] = k.pods()
    spec, [status] = pod["spec"], pod["status"]["containerStatuses"]
    assert spec["containers"][0]["resources"]["limits"] == {"memory": str(300 << 20)} and "made-up" not in json.dumps(
        pod
    )
    assert spec["activeDeadlineSeconds"] == 1200 and spec["nodeSelector"]["kubernetes.io/hostname"] == "node-1"
    assert pod["metadata"]["labels"]["app.kubernetes.io/managed-by"] == "keepup"
    assert kubectl("logs", pod["metadata"]["name"], "--all-containers") == ""
    where = k.records("decision", kind="command")[0]["sandbox"]
    assert [where[key] for key in ("cluster", "namespace", "pod", "node")] == [
        "private",
        "sandboxes",
        pod["metadata"]["name"],
        "node-1",
    ]
    assert where["image_id"].startswith("sha256:") and status["imageID"].endswith(where["image_id"])
    ok(finish(run))
    eventually(lambda: not k.pods())


def test_the_role_allows_no_more(k):
    for verb, resource in (("get", "secrets"), ("patch", "pods"), ("create", "jobs"), ("list", "nodes")):
        assert (
            k.complete(["sh", "-c", f"{ROOT}/build/engines/kubernetes/bin/kubectl auth can-i {verb} {resource}"]).stdout
            != "yes\n"
        )
    settings(k, namespace="default")
    refused(k.ww("true"), 125, "forbidden", "kubernetes-role.yaml")


def test_the_network_is_closed_before_any_image_runs(k, servers):
    port = servers.http(address=(NODE_ADDRESS, 0))
    fetch = f'printf "GET / HTTP/1.0\\n\\n" | busybox nc -w 2 {NODE_ADDRESS} {port}'
    plain = (
        "run",
        f"plain-{secrets.token_hex(4)}",
        "--image=busybox:latest",
        "--image-pull-policy=Never",
        "--restart=Never",
    )
    kubectl(*plain, "--", "sh", "-c", fetch)
    eventually(lambda: servers.requests)
    kubectl("delete", "pod", plain[1], "--now")
    service = {"image": "busybox", "command": f"sh -c '{fetch}; httpd -f -p 80'", "ports": [80]}
    k.profile("p", json.dumps({"extends": "ci", "services": {"web": service}}))
    interface, answer = ok(k.ww(f"ls -m /sys/class/net; {fetch}", "-p", "p")).split("\n", 1)
    assert interface == "lo" and "keepup denied" in answer and len(servers.requests) == 1


def test_tokens_certificates_and_plugins(k):
    token = yaml.safe_load((ENGINE_FOLDER / "runner.yaml").read_text())["users"][0]["user"]["token"]
    certificate, key = ((ENGINE_FOLDER / "tls" / name).read_text() for name in ("cert.pem", "key.pem"))
    k.turn_spares_off()
    k.write(k.home / "cluster/token", f"{token}\n")
    ok(k.ww("true", env=kubeconfig(k, {"tokenFile": "token"}, **{"tls-server-name": "localhost"})))
    inline = {
        f"client-{name}-data": base64.b64encode(pem.encode()).decode()
        for name, pem in (("certificate", certificate), ("key", key))
    }
    ok(k.ww("true", env=kubeconfig(k, inline)))

    k.write(k.home / "cluster/plugin", '#!/bin/sh\necho "$KUBERNETES_EXEC_INFO" >> ~/asked; cat ~/$1\n').chmod(0o755)
    plugin = {"exec": {"apiVersion": "client.authentication.k8s.io/v1", "command": "./plugin", "args": ["issued"]}}
    expired = {
        "clientCertificateData": certificate,
        "clientKeyData": key,
        "expirationTimestamp": "2001-01-01T00:00:00Z",
    }
    k.write(k.home / "issued", json.dumps({"status": expired}))
    ok(k.ww("true", env=kubeconfig(k, plugin)))
    asked = k.read(k.home / "asked").splitlines()
    assert len(asked) > 2 and json.loads(asked[0])["kind"] == "ExecCredential"
    eventually(lambda: not k.pods())
    k.write(k.home / "issued", json.dumps({"status": {"token": token}}))
    k.write(k.home / "asked", "")
    ok(k.ww("true", env=kubeconfig(k, plugin)))
    assert len(k.read(k.home / "asked").splitlines()) <= 1
    k.host(f"! grep -rF {token} {k.state}")


def test_a_login_that_does_not_work(k):
    refused(k.ww("true", env=kubeconfig(k, {"token": "made-up"})), 125, "Unauthorized", "log in again")
    refused(k.ww("true", env=kubeconfig(k, {}, **{"tls-server-name": "other.test"})), 125, "other.test")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        server = "https://127.0.0.1:%d" % closed.getsockname()[1]
        refused(k.ww("true", env=kubeconfig(k, {}, server=server)), 125, "cannot reach the cluster", server)
    refused(k.ww("true", env=kubeconfig(k, {"exec": {"command": "false"}})), 125, "exec plugin", "status 1")
    planted = k.write("plugin", "#!/bin/sh\ntouch ~/ran\n")
    planted.chmod(0o755)
    refused(k.ww("true", env=kubeconfig(k, {"exec": {"command": str(planted)}})), 125, "in the workspace")
    assert not (k.home / "ran").exists()


def test_a_project_needs_trust_to_choose_where_its_pods_go(k):
    k.write(".keepup/profiles/p.yaml", "kubernetes: {namespace: sandboxes}\n")
    refused(k.ww("true", "-p", "p"), 75, "kubernetes:namespace=sandboxes")
    assert not k.pods()
    ok(k.ww("true", *k.trust("-p", "p")))


@pytest.mark.parametrize(
    "keys, flags, phrases",
    [
        ({}, ("--image", "127.0.0.1:9/absent:1"), ("cannot pull the image '127.0.0.1:9/absent:1'",)),
        ({"helper_image": "127.0.0.1:9/absent:1"}, (), ("cannot pull", "helper_image")),
        ({"node_selector": {"pool": "none"}, "schedule_timeout": "1s"}, (), ("unschedulable", "selector")),
        ({"runtime_class": "absent"}, (), ('RuntimeClass "absent" not found',)),
        ({"namespace": "absent"}, (), ("absent",)),
        ({"context": "tset"}, (), ("no context 'tset'", "did you mean 'test'")),
    ],
)
def test_a_pod_that_cannot_start_gives_its_cause(k, keys, flags, phrases):
    settings(k, **keys)
    refused(k.ww("true", *flags), 125, *phrases)
    eventually(lambda: not k.pods())


def test_a_helper_image_with_no_shell(k):
    settings(k, helper_image=load_image("empty:1", bytes(1024), {}))
    refused(k.ww("true"), 125, "helper", "head, tar and timeout")


def test_quota(k, namespace):
    settings(k, namespace=namespace)
    kubectl("-n", namespace, "create", "quota", "few", "--hard=pods=1")
    eventually(lambda: "0/1" in kubectl("-n", namespace, "get", "quota"))
    first = k.start_ready("echo ready; cat")
    refused(k.ww("true"), 125, "exceeded quota: few")
    ok(finish(first))


def test_an_eviction_changes_nothing(k):
    k.turn_spares_off()
    run = k.start_ready("touch made; echo ready; sleep 60")
    name = k.pods()[0]["metadata"]["name"]
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
    kubectl(
        "create", "--raw", f"/api/v1/namespaces/sandboxes/pods/{name}/eviction", "-f", "-", input=json.dumps(eviction)
    )
    refused(finish(run), 125, "its pod was evicted")
    assert not k.exists("made")


def test_a_pod_ends_at_its_deadline(k):
    settings(k, deadline="12s")
    refused(k.ww("sleep 100", timeout=120), 125, "deadline")


def test_no_pod_is_left_after_a_crash(k):
    k.turn_spares_off()
    run = k.start_ready("echo ready; exec sleep 7362")
    k.kill_daemon()
    assert finish(run).returncode == 125
    eventually(lambda: not processes_with("^sleep 7362") and k.pods()[0]["status"]["phase"] != "Running")
    ok(k.ww("true"))
    eventually(lambda: not k.pods())


@pytest.mark.parametrize("level", ["baseline", "restricted"])
def test_pod_security(anyone, namespace, servers, level):
    k, port = anyone, servers.http(address=(NODE_ADDRESS, 0))
    settings(k, namespace=namespace)
    kubectl("label", "namespace", namespace, f"pod-security.kubernetes.io/enforce={level}")
    refused(k.ww("true"), 125, "network mode gated", "PodSecurity", "--network none")
    k.repository()
    script = f"! curl -s {NODE_ADDRESS}:{port}; git status -s; touch ~/own /tmp/own made"
    script += "; grep CapBnd /proc/self/status; id -un"
    assert ok(k.ww(script, "--network", "none")).split() == [
        "CapBnd:",
        "0" * 16,
        k.account.pw_name if k.account.pw_uid else "user65532",
    ]
    assert not servers.requests and (k.workspace / "made").stat().st_uid == k.account.pw_uid


def test_sandbox_test_and_status_under_pod_security(k, namespace):
    settings(k, namespace=namespace)
    kubectl("label", "namespace", namespace, "pod-security.kubernetes.io/enforce=restricted")
    assert not k.enforces("gated")
    result = k("sandbox", "test", "-p", "locked-down", "--json", timeout=300)
    assert not failed_checks(result) and result.returncode == 0


def test_a_claim_keeps_what_was_sent(k, namespace):
    folder = ENGINE_FOLDER / namespace
    common = {"accessModes": ["ReadWriteMany"], "storageClassName": ""}
    volume = {**common, "capacity": {"storage": "1Gi"}, "hostPath": {"path": str(folder), "type": "DirectoryOrCreate"}}
    claim = {**common, "resources": {"requests": {"storage": "1Gi"}}, "volumeName": namespace}
    apply(
        {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": namespace}, "spec": volume},
        {
            "apiVersion": "v1",
            "kind": "PersistentVolumeClaim",
            "metadata": {"name": "cache", "namespace": namespace},
            "spec": claim,
        },
    )
    settings(k, namespace=namespace, cache_claim="cache", schedule_timeout="1m")
    k.write("large", secrets.token_bytes(1 << 20))
    for name in ("first", "second"):
        k.write(name)
        assert ok(k.ro("! ls /.keepup-cache/contents; sha1sum large", timeout=120)) == k.host("sha1sum large")
    # What the cache has is not sent, and so is not added to it again.
    assert 1 << 20 <= sum(path.stat().st_size for path in folder.glob("*/*.data")) < 2 << 20
