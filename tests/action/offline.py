"""Runs a program where the only thing on the network is one loopback port of ours.

act looks up a route to a public address whenever it starts. As a script, this file is the inner half:
it listens on that port in the new namespace, hands the socket out, and becomes the program.
"""

import contextlib
import os
import select
import socket
import subprocess
import sys
import threading


def run_offline(command, port, **options):
    ours, theirs = socket.socketpair()
    sandbox = ["bwrap", "--dev-bind", "/", "/", "--unshare-net", "--die-with-parent"]
    inner = [sys.executable, "-I", __file__, str(theirs.fileno()), str(port), *map(str, command)]
    with ours, theirs:
        threading.Thread(target=_serve, args=(ours.dup(), port), daemon=True).start()
        return subprocess.run(
            [*sandbox, *inner],
            pass_fds=[theirs.fileno()],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=300,
            **options,
        )


def _serve(channel, port):
    with channel:
        for descriptor in socket.recv_fds(channel, 1, 1)[1]:
            with socket.socket(fileno=descriptor) as listener:
                # The channel becomes readable when the program is over.
                while channel not in select.select([listener, channel], [], [])[0]:
                    threading.Thread(target=_relay, args=(listener.accept()[0], port), daemon=True).start()


def _relay(client, port):
    with client, socket.create_connection(("127.0.0.1", port)) as server, contextlib.suppress(OSError):
        other = {client: server, server: client}
        while data := (source := select.select(list(other), [], [])[0][0]).recv(65536):
            other[source].sendall(data)


if __name__ == "__main__":
    with (
        socket.socket(fileno=int(sys.argv[1])) as outward,
        socket.create_server(("127.0.0.1", int(sys.argv[2]))) as inside,
    ):
        socket.send_fds(outward, [b"."], [inside.fileno()])
    os.execvp(sys.argv[3], sys.argv[3:])
