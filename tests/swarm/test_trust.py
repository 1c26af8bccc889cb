"""Who may join a run, and what a worker will do for its master. All on loopback."""

import hashlib
import socket
import threading
from contextlib import suppress

import msgpack
import psutil
import pytest
import zmq
from zmq.utils import z85

from tests.harness import alive, free_port, wait_until

SECRET = "a-token-for-these-tests"
TOKEN = {"METRALE_LOAD_TOKEN": SECRET}
GATE = {"equivalence": {"samples": 4, "concurrency": [1], "max_tokens": 8}}


def start_master(cli, target, *more, env=TOKEN):
    address = f"127.0.0.1:{free_port()}"
    plan = cli.plan({"sync": target, "async": target}, GATE)
    return cli.start("run", plan, "--listen", address, "--expect-workers", 1, *more, env=env), address


def listening(started):
    family = [process := psutil.Process(started.process.pid), *process.children(recursive=True)]
    return {each.laddr.ip for member in family for each in member.net_connections() if each.status == "LISTEN"}


@pytest.mark.parametrize("host", ["0.0.0.0", "*"])
def test_plain_locust_refuses_to_listen_beyond_loopback_without_a_token(cli, host):
    done = cli.locust("plan.py", "--headless", "--master", "--master-bind-host", host, "--plan", "p.yaml").wait()
    assert (done.code, "Set METRALE_LOAD_TOKEN" in done.output) == (2, True)


def test_plain_locusts_master_listens_on_loopback_and_waits_a_bounded_time(cli, healthy):
    plan = cli.plan({"sync": healthy, "async": healthy}, GATE)
    wait = ["--expect-workers-max-wait", 2, "--master-bind-port", free_port()]
    master = cli.locust("plan.py", "--headless", "--master", "--plan", plan, *wait)
    assert wait_until(lambda: listening(master)) == {"127.0.0.1"}
    assert master.wait().ruling() == (3, "unproven", "no-workers")


def test_a_short_token_is_refused(cli, healthy):
    assert start_master(cli, healthy, env={"METRALE_LOAD_TOKEN": "short"})[0].wait().code == 2


@pytest.mark.parametrize(("ours", "theirs"), [(TOKEN, {}), ({}, TOKEN)])
def test_a_token_on_one_side_only_is_refused(cli, healthy, ours, theirs):
    _, address = start_master(cli, healthy, env=ours)
    done = cli("worker", "--master", address, env=theirs)
    assert (done.code, "METRALE_LOAD_TOKEN" in done.output) == (2, True)


def test_knowing_the_masters_public_key_is_not_enough_to_join(cli, healthy):
    def keys(role):
        secret = z85.encode(hashlib.pbkdf2_hmac("sha256", SECRET.encode(), f"metrale-load {role}".encode(), 20_000))
        return zmq.curve_public(secret), secret

    def is_answered(own_keys, patience):
        with zmq.Context() as context, context.socket(zmq.DEALER) as link:
            link.linger, link.identity, link.curve_serverkey = 0, b"visitor", keys("master")[0]
            link.curve_publickey, link.curve_secretkey = own_keys
            link.connect(f"tcp://{address}")
            link.send(msgpack.dumps(("client_ready", -1, "visitor")))
            return bool(link.poll(patience * 1000))

    _, address = start_master(cli, healthy)
    assert is_answered(keys("worker"), 60)
    assert not is_answered(zmq.curve_keypair(), 1)


@pytest.mark.parametrize("env", [TOKEN, {}])
def test_with_a_token_nothing_readable_crosses_the_wire_and_the_key_never_does(cli, sim, env):
    def pump(source, sink):
        with suppress(OSError), source:
            while data := source.recv(1 << 16):
                seen.append(data)
                sink.sendall(data)

    seen, keyed = [], env | {"MY_KEY": "sk-hush-hush"}
    master, address = start_master(
        cli, {"url": sim("--api-key", "sk-hush-hush").url, "api_key_env": "MY_KEY"}, env=keyed
    )
    wait_until(lambda: listening(master))
    with socket.create_server(("127.0.0.1", 0)) as relay:
        relay.settimeout(60)
        cli.start("worker", "--master", f"127.0.0.1:{relay.getsockname()[1]}", "--allow-env", "MY_KEY", env=keyed)
        ends = relay.accept()[0], socket.create_connection(("127.0.0.1", address.split(":")[1]))
    pumps = [threading.Thread(target=pump, args=pair, daemon=True) for pair in (ends, ends[::-1])]
    for each in pumps:
        each.start()
    assert master.wait().code == 0
    assert (b"What is 2+2" in b"".join(seen)) == (not env)
    assert b"hush" not in b"".join(seen)


def test_a_worker_reads_only_the_variables_that_its_operator_allowed(cli, sim):
    server, env = sim(), TOKEN | {"CLOUD_SECRET": "not-for-the-server"}
    master, address = start_master(cli, {"url": server.url, "api_key_env": "CLOUD_SECRET"}, env=env)
    cli.start("worker", "--master", address, "--allow-env", "MY_KEY", env=env)
    done = master.wait()
    assert done.ruling() == (3, "unproven", "worker-failed")
    assert "--allow-env CLOUD_SECRET" in done.output
    assert server.stats()["requests"] == 0


def test_a_worker_of_another_version_is_refused_by_name(cli, healthy):
    (cli.cwd / "old.py").write_text(
        "import metrale_load\nmetrale_load.__version__ = '0.0.7'\nfrom metrale_load.swarm.locustfile import Asker\n"
    )
    master, address = start_master(cli, healthy)
    worker = cli.locust(cli.cwd / "old.py", "--worker", "--master-port", address.split(":")[1], env=TOKEN).wait()
    assert (worker.code, "this worker 0.0.7" in worker.output) == (2, True)
    assert "it runs metrale-load 0.0.7" in (master.folder / "logs" / "locust.log").read_text()


def test_forked_workers_end_with_their_parent_also_before_the_master_is_up(cli):
    started = cli.start("worker", "--master", f"127.0.0.1:{free_port()}", "--processes", 2)
    parent = psutil.Process(started.process.pid)
    wait_until(lambda: len(parent.children()) == 2)
    children = parent.children()
    parent.terminate()
    wait_until(lambda: not alive(children), "the workers to end", 30)
