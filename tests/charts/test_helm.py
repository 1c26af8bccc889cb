"""The chart, through Helm, a real API server, and its own containers' commands."""

import base64
import json
import re
import secrets
import subprocess
import sys
from pathlib import Path

import pytest
import requests
import trustme
import yaml

from metrale_load import __version__
from tests.charts.programs import CHART, await_ready, kubernetes
from tests.harness import free_port

pytestmark = pytest.mark.real

PLAN = """\
targets:
  t: {url: "URL", api_key_env: MY_KEY}
gates:
  load: {stages: [{concurrency: 4, requests: 40}], max_tokens: 16}
  equivalence: {lanes: {own: {sync: t, async: t}}, dataset: prompts.txt, concurrency: [2]}
"""
VALUES = {
    "plan": PLAN.replace("URL", "http://127.0.0.1:8000"),
    "files": {"prompts.txt": 'Tell me of {{ .Release.Name }}.\n---\nIs it <no value>, or $(POD_NAME)? "日本" 🙂\n'},
    "keys": {"MY_KEY": {"secret": "mine", "key": "api-key"}},
}
MONITORING = {name: {"enabled": True} for name in ("podMonitor", "alerts", "dashboard")}


@pytest.fixture
def helm(cli):
    """Helm with these values, and none of this box's own clusters or settings."""

    def run(*arguments, **values):
        (cli.cwd / "values.yaml").write_text(yaml.safe_dump(values))
        command = [kubernetes("helm"), *arguments, "--values", cli.cwd / "values.yaml"]
        return subprocess.run(command, capture_output=True, text=True, env={"HOME": str(cli.cwd)})

    return run


def render(helm, **values):
    """Each object by its kind and name."""
    done = helm("template", "gate", CHART, "--kube-version", "1.34.0", **VALUES | values)
    assert done.returncode == 0, done.stderr
    return {f"{each['kind']}/{each['metadata']['name']}": each for each in yaml.safe_load_all(done.stdout) if each}


@pytest.mark.parametrize("values", [{}, VALUES | MONITORING], ids=["defaults", "everything"])
def test_helm_lint_passes(helm, values):
    done = helm("lint", "--strict", CHART, **values)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("values", "complaint"),
    [
        ({"plan": ""}, "--set-file plan="),
        ({"plan": {"gates": {}}}, "plan"),
        ({"keys": {}}, "Target t names a variable"),
        ({"workers": {"count": 0}}, "count"),
        ({"worker": {"count": 3}}, "worker"),
        ({"files": {"plan.yaml": ""}}, "plan.yaml"),
    ],
)
def test_bad_values_are_refused_by_name(helm, values, complaint):
    done = helm("template", "gate", CHART, **VALUES | values)
    assert done.returncode == 1
    assert complaint in done.stderr


def test_the_chart_carries_each_file_unchanged(helm):
    objects = render(helm, **MONITORING)
    assert objects["ConfigMap/gate-plan"]["data"] == {"plan.yaml": VALUES["plan"], **VALUES["files"]}
    assert list(objects["ConfigMap/gate-dashboard"]["data"].values()) == [(CHART / "files/dashboard.json").read_text()]
    assert objects["PrometheusRule/gate-alerts"]["spec"] == yaml.safe_load((CHART / "files/alerts.yaml").read_text())
    master = objects["Job/gate-master-1"]["spec"]["template"]
    monitor, [container] = objects["PodMonitor/gate-master"]["spec"], master["spec"]["containers"]
    assert monitor["selector"]["matchLabels"].items() <= master["metadata"]["labels"].items()
    assert monitor["podMetricsEndpoints"][0]["port"] in [port["name"] for port in container["ports"]]
    assert container["image"] == f"metrale-load:{__version__}"


def test_with_no_scrapers_listed_only_workers_may_connect(helm):
    objects = render(helm, networkPolicy={"metricsFrom": []})
    policy = objects["NetworkPolicy/gate-ingress"]["spec"]
    pods = [objects[f"Job/gate-{each}-1"]["spec"]["template"]["metadata"]["labels"] for each in ("master", "workers")]
    [rule] = policy["ingress"]
    [peer] = rule["from"]
    assert [policy["podSelector"]["matchLabels"].items() <= pod.items() for pod in pods] == [True, True]
    assert [peer["podSelector"]["matchLabels"].items() <= pod.items() for pod in pods] == [False, True]
    assert rule["ports"] == [{"port": 5557}]


def test_your_own_token_and_claim_replace_the_charts(helm):
    plan = "targets: {t: {url: 'http://127.0.0.1:8000'}}\ngates: {parity: {}}"
    objects = render(helm, plan=plan, keys={}, token={"existingSecret": "ours"}, storage={"existingClaim": "disk"})
    pod = objects["Job/gate-master-1"]["spec"]["template"]["spec"]
    assert {each["kind"] for each in objects.values()} == {"ConfigMap", "Job", "NetworkPolicy", "Service"}
    assert pod["containers"][0]["env"][-1]["valueFrom"] == {"secretKeyRef": {"name": "ours", "key": "token"}}
    assert {"name": "runs", "persistentVolumeClaim": {"claimName": "disk"}} in pod["volumes"]


class Cluster:
    """An API server with its etcd, and no nodes."""

    def __init__(self, cli):
        etcd, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
        port, token, authority = free_port(), secrets.token_hex(), trustme.CA()
        self.url, self.config = f"https://127.0.0.1:{port}", cli.cwd / "kubeconfig"
        self._how = {"headers": {"Authorization": f"Bearer {token}"}, "verify": str(cli.cwd / "ca.pem")}
        authority.cert_pem.write_to_path(cli.cwd / "ca.pem")
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(cli.cwd / "key.pem")
        (cli.cwd / "tokens.csv").write_text(f"{token},tester,1,system:masters\n")
        urls = f"--listen-client-urls={etcd} --advertise-client-urls={etcd} --listen-peer-urls={peer}"
        urls += f" --initial-advertise-peer-urls={peer} --initial-cluster=default={peer}"
        await_ready(cli.spawn([kubernetes("etcd"), *urls.split()]), f"{etcd}/health")
        flags = f"""--etcd-servers={etcd} --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --secure-port={port}
            --endpoint-reconciler-type=none --service-cluster-ip-range=10.0.0.0/24 --token-auth-file=tokens.csv
            --tls-cert-file=key.pem --tls-private-key-file=key.pem --service-account-issuer={self.url}
            --service-account-key-file=key.pem --service-account-signing-key-file=key.pem
            --disable-admission-plugins=ServiceAccount"""
        await_ready(cli.spawn([kubernetes("kube-apiserver"), *flags.split()]), f"{self.url}/readyz", **self._how)
        entries = {
            "cluster": {"server": self.url, "certificate-authority": "ca.pem"},
            "user": {"token": token},
            "context": {"cluster": "test", "user": "test", "namespace": "load"},
        }
        config = {f"{kind}s": [{"name": "test", kind: entry}] for kind, entry in entries.items()}
        self.config.write_text(json.dumps(config | {"current-context": "test"}))

    def ask(self, path, body=None):
        url = f"{self.url}{path}?fieldValidation=Strict" if body else self.url + path
        return requests.request("POST" if body else "GET", url, json=body, timeout=60, **self._how)


def test_a_real_api_server_installs_and_upgrades_it_and_admits_its_pods_as_restricted(cli, helm):
    cluster = Cluster(cli)
    restricted = {"name": "load", "labels": {"pod-security.kubernetes.io/enforce": "restricted"}}
    assert cluster.ask("/api/v1/namespaces", {"metadata": restricted}).ok
    for revision, verb in enumerate(["install", "upgrade"], 1):
        values = VALUES | {"dashboard": {"enabled": True}, "workers": {"count": revision}}
        done = helm(verb, "gate", CHART, "--kubeconfig", cluster.config, **values)
        assert done.returncode == 0, done.stderr
        assert f"job/gate-master-{revision}" in done.stdout
    master, workers = cluster.ask("/apis/batch/v1/namespaces/load/jobs").json()["items"]
    assert (master["metadata"]["name"], workers["spec"]["parallelism"]) == ("gate-master-2", 2)
    assert (master["spec"]["backoffLimit"], master["spec"]["template"]["spec"]["restartPolicy"]) == (0, "Never")
    selector = cluster.ask("/api/v1/namespaces/load/services/gate-master").json()["spec"]["selector"]
    for job in (master, workers):
        pod = job["spec"]["template"]
        assert (selector.items() <= pod["metadata"]["labels"].items()) == (job is master)
        assert pod["spec"]["containers"][0]["resources"]["requests"].keys() == {"cpu", "memory"}
        pod["metadata"]["generateName"] = "pod-"
        admitted = cluster.ask("/api/v1/namespaces/load/pods", pod)
        assert admitted.ok, admitted.text
    del pod["spec"]["securityContext"]
    assert "violates PodSecurity" in cluster.ask("/api/v1/namespaces/load/pods", pod).text


def start_pod(cli, objects, job, name):
    """A kubelet's part, with folders for volumes and loopback for every address."""
    pod = objects[job]["spec"]["template"]["spec"]
    [container] = pod["containers"]
    environment = {}
    for variable in container["env"]:
        if source := variable["valueFrom"].get("secretKeyRef"):
            value = base64.b64decode(objects[f"Secret/{source['name']}"]["data"][source["key"]]).decode()
        else:
            value = {"metadata.name": name}[variable["valueFrom"]["fieldRef"]["fieldPath"]]
        environment[variable["name"]] = value
    local = {"0.0.0.0": "127.0.0.1", **{f"$({key})": value for key, value in environment.items()}}
    volumes = {volume["name"]: volume for volume in pod["volumes"]}
    for mount in container["volumeMounts"]:
        volume, folder = volumes[mount["name"]], cli.cwd / name / mount["name"]
        if claim := volume.get("persistentVolumeClaim"):
            folder = cli.cwd / objects[f"PersistentVolumeClaim/{claim['claimName']}"]["metadata"]["name"]
        folder.mkdir(parents=True)
        if source := volume.get("configMap"):
            for file, text in objects[f"ConfigMap/{source['name']}"]["data"].items():
                (folder / file).write_text(text, encoding="utf-8")
        local[f"{mount['mountPath']}/"] = f"{folder}/"
    service = objects["Service/gate-master"]
    [port] = service["spec"]["ports"]
    behind = objects["Job/gate-master-1"]["spec"]["template"]["spec"]["containers"][0]["ports"]
    [target] = [each["containerPort"] for each in behind if each["name"] == port["targetPort"]]
    local[f"{service['metadata']['name']}:{port['port']}"] = f"127.0.0.1:{target}"
    pattern = "|".join(map(re.escape, local))
    command = [
        re.sub(pattern, lambda found: local[found[0]], each) for each in container["command"] + container["args"]
    ]
    settings = [f"{key}={value}" for key, value in environment.items()]
    return cli.spawn(["env", "-i", f"PATH={Path(sys.executable).parent}", *settings, *command])


def test_the_containers_own_commands_reach_a_verdict_on_the_volume(cli, helm, sim):
    server, ports = sim("--api-key", "open-sesame", "--ttft", "0.1"), {"master": free_port(), "metrics": free_port()}
    objects = render(helm, plan=PLAN.replace("URL", server.url), **{key: {"port": n} for key, n in ports.items()})
    objects["Secret/mine"] = {"data": {"api-key": base64.b64encode(b"open-sesame")}}
    count = objects["Job/gate-workers-1"]["spec"]["parallelism"]
    workers = [start_pod(cli, objects, "Job/gate-workers-1", f"worker-{n}") for n in range(count)]
    master = start_pod(cli, objects, "Job/gate-master-1", "gate-master-1-abcde")
    await_ready(master, f"http://127.0.0.1:{ports['metrics']}/metrics")
    done = master.wait()
    assert [done.code, *(worker.wait().code for worker in workers)] == [0, 0, 0], done.output
    verdict = json.loads((cli.cwd / "gate-runs" / "gate-master-1-abcde" / "verdict.json").read_text())
    assert [(name, gate["status"]) for name, gate in verdict["gates"].items()] == [
        ("load", "pass"),
        ("equivalence", "pass"),
    ]
