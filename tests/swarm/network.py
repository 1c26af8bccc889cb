"""A private network of namespaces on one bridge, with the simulator on the bridge itself."""

import json
import secrets
import subprocess

from tests.harness import SIM

SERVER, MASTER = "10.77.0.1", "10.77.0.2"
HOSTS = ("master", "w0", "w1", "w2")


def _run(*command, **more):
    return subprocess.run(command, check=True, capture_output=True, text=True, **more).stdout


class Network:
    def __init__(self):
        self._prefix = f"ml{secrets.token_hex(3)}"
        self._made = []
        self._sim = None

    def build(self):
        for host in ("hub", *HOSTS):
            _run("ip", "netns", "add", self._name(host))
            self._made.append(host)
            self._ip(host, "link set lo up")
        self._ip("hub", "link add br0 type bridge", f"addr add {SERVER}/24 dev br0", "link set br0 up")
        for number, host in enumerate(HOSTS, 2):
            link = f"link add to-{host} type veth peer name eth0 netns {self._name(host)}"
            self._ip("hub", link, f"link set to-{host} master br0 up")
            self._ip(host, f"addr add 10.77.0.{number}/24 dev eth0", "link set eth0 up")

    def on(self, host, *command):
        return ["ip", "netns", "exec", self._name(host), *command]

    def simulate(self, *arguments):
        command = self.on("hub", *SIM, "--host", SERVER, "--port", "8000", *map(str, arguments))
        self._sim = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        return self._sim.stdout.readline().split()[-1]

    def stats(self):
        return json.loads(_run(*self.on("hub", "curl", "-s", "--noproxy", "*", f"http://{SERVER}:8000/sim/stats")))

    def cut_off(self, host):
        """From the master only: it can still reach the server."""
        rules = f"table ip cut {{ chain i {{ type filter hook input priority 0; ip saddr {MASTER} drop; }}; "
        rules += f"chain o {{ type filter hook output priority 0; ip daddr {MASTER} drop; }}; }}\n"
        _run(*self.on(host, "nft", "-f", "-"), input=rules)

    def heal(self, host):
        _run(*self.on(host, "nft", "delete", "table", "ip", "cut"))

    def close(self):
        if self._sim:
            self._sim.kill()
            self._sim.communicate()
        for host in self._made:
            _run("ip", "netns", "delete", self._name(host))

    def _name(self, host):
        return f"{self._prefix}-{host}"

    def _ip(self, host, *commands):
        _run("ip", "-n", self._name(host), "-batch", "-", input="\n".join(commands) + "\n")
