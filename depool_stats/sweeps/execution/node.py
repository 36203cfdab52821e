"""A node of a Ray cluster that, unlike one from `ray start`, calls nobody but its peers."""

import ipaddress
import os
import socket
import time

from depool_stats.console import say, tell
from depool_stats.errors import InputError, OperationError
from depool_stats.sweeps.execution.quiet_ray import NO_TPU, quiet_start

HEAD_SECONDS = 120


def _resolve(address: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    try:
        if not (host and 0 < int(port) < 2**16):
            raise ValueError("it must be HOST:PORT")
        return socket.gethostbyname(host), int(port)
    except (OSError, ValueError) as error:
        raise InputError(f"The address {address!r} cannot be used: {error}.") from error


def await_head(address: str) -> str:
    """Wait for a head that may still be starting. Returns this machine's address towards it."""
    head, deadline, told = _resolve(address), time.monotonic() + HEAD_SECONDS, False
    while True:
        try:
            with socket.create_connection(head, timeout=5) as connection:
                return str(connection.getsockname()[0])
        except OSError as error:
            if time.monotonic() > deadline:
                raise OperationError(f"No Ray cluster answers at {address}: {error}.") from error
            if not told:
                tell(f"Waiting up to {HEAD_SECONDS} s for a Ray cluster at {address}.")
            told = True
            time.sleep(0.5)


def serve(address: str, *, head: bool, cpus: int | None) -> None:
    """Run until stopped, or until the cluster ends."""
    if not (token := os.environ.get("RAY_AUTH_TOKEN")):
        raise InputError(
            "A cluster needs a token. Set RAY_AUTH_MODE=token, and RAY_AUTH_TOKEN to one long "
            "random text, for every node and for the sweep."
        )
    host, port = _resolve(address)
    own_address = host if head else await_head(address)
    with quiet_start(token, loopback=ipaddress.ip_address(host).is_loopback) as folder:
        from ray._private.node import Node
        from ray._private.parameter import RayParams

        settings = RayParams(
            node_ip_address=own_address,
            num_cpus=cpus,
            resources=dict(NO_TPU),
            include_dashboard=False,
            temp_dir=str(folder),
            **({"gcs_server_port": port} if head else {"gcs_address": f"{host}:{port}"}),
        )
        try:
            node = Node(settings, head=head, shutdown_at_exit=False)
        except Exception as error:  # Ray has no one type for a failed start
            raise OperationError(f"Ray could not start this node: {error}") from error
        say(f"This node is up. Sweep with --ray-address {address}")
        while not {"raylet", "gcs_server"} & {kind for kind, _ in node.dead_processes()}:
            time.sleep(1)
    raise OperationError("Ray has stopped on this node.")
