"""The wires between a test lab's machines: network namespaces, or failing that loopback."""

import subprocess

from tests.network.programs import free_address


class Loopback:
    """Nothing can be cut here, so the lab freezes a process in place of a partition."""

    can_drop = False

    def __init__(self, names):
        self.addresses = {name: free_address() for name in names}

    def prefix(self, name):
        return []

    def close(self):
        pass


class Namespaces:
    """A namespace for each machine, and one for their switch. None has a way to the outside.

    Each is nameless, and kept by a process that ends with this one, so nothing is left behind.
    """

    can_drop = True

    def __init__(self, names):
        self.addresses = {name: f"192.0.2.{number}" for number, name in enumerate(names, 1)}
        self._keepers = {}
        try:
            self._keep("switch")
            self._run("switch", "ip -batch -", "link add hub type bridge", "link set hub up")
            self._nft(
                "add table bridge faults",
                *(f"add set bridge faults {kind} {{ type ifname; }}" for kind in ("cut", "lossy")),
                "add chain bridge faults forward { type filter hook forward priority 0; }",
                *(
                    f"add rule bridge faults forward {side} {rule} drop"
                    for side in ("iifname", "oifname")
                    for rule in ("@cut", "@lossy numgen random mod 100 < 5")
                ),
            )
            for name in names:
                self._plug_in(name)
        except BaseException:
            self.close()
            raise

    def prefix(self, name):
        return ["nsenter", f"--net=/proc/{self._keepers[name].pid}/ns/net"]

    def drop(self, name, how, *, on):
        """`how` is "cut" for every packet to and from `name`, or "lossy" for 5% each way."""
        self._nft(f'{"add" if on else "delete"} element bridge faults {how} {{ "to-{name}" }}')

    def close(self):
        for keeper in self._keepers.values():
            keeper.communicate()

    def _keep(self, name):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        keeper = subprocess.Popen(["unshare", "--net", "sh", "-c", "echo; exec cat"], **pipes)
        if not keeper.stdout.readline():
            raise PermissionError(keeper.communicate()[1].decode())
        self._keepers[name] = keeper

    def _plug_in(self, name):
        self._keep(name)
        self._run(
            "switch",
            "ip -batch -",
            f"link add to-{name} type veth peer name wire netns {self._keepers[name].pid}",
            f"link set to-{name} master hub up",
        )
        self._run(
            name,
            "ip -batch -",
            f"address add {self.addresses[name]}/24 dev wire",
            # Otherwise 64 kB would cross the switch as one packet, and few would be lost.
            "link set wire gso_max_segs 1 up",
            "link set lo up",
        )

    def _nft(self, *lines):
        self._run("switch", "nft -f -", *lines)

    def _run(self, name, command, *lines):
        script = "\n".join(lines) + "\n"
        subprocess.run([*self.prefix(name), *command.split()], input=script, text=True, check=True)


def wires(names):
    try:
        return Namespaces(names)
    except (OSError, subprocess.CalledProcessError):
        return Loopback(names)
