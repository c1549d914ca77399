"""Deals the soak's faults, and records them apart from Rerunner. Agents reach it on loopback."""

import json
import random
import threading
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from socketserver import StreamRequestHandler, ThreadingTCPServer

import psutil

from tests.support.provider import message

ATTEMPTS = 3
FULL_DISK = ("full disk", "unnoticed full disk")
INFRASTRUCTURE = ("worker killed", "429", *FULL_DISK)


@dataclass
class Deal:
    """What one attempt was told to do."""

    fault: str | None
    # Whether it does its task, before any fault.
    works: bool
    # The statuses with which the provider answered it.
    statuses: tuple[int, ...] = ()

    @property
    def due(self):
        """The `outcome`, `counted` and `stopped_by` of a run that ends with this attempt."""
        if self.fault in INFRASTRUCTURE:
            return "errored", False, None
        if self.fault == "agent killed":
            return "errored", True, None
        return "passed" if self.works else "failed", True, "timeout" if self.fault == "hang" else None


class Ledger(ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, seed, shares):
        """`shares` gives each fault's share of the runs."""
        super().__init__(("127.0.0.1", 0), _Handler)
        self._seed, self._shares = seed, shares
        self._by_run_id = {}
        # By task, side and number.
        self.deals = defaultdict(list)
        self.port = self.server_address[1]
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def deal(self, run, run_id):
        chance = random.Random(f"{self._seed} {run}")
        (fault,) = chance.choices(
            [None, *self._shares], [1 - sum(self._shares.values()), *self._shares.values()]
        )
        # Infrastructure may recover. Any other fault strikes once, so a retry that is not due shows.
        strikes = chance.randint(1, ATTEMPTS) if fault in INFRASTRUCTURE else 1
        deal = Deal(fault if len(self.deals[run]) < strikes else None, works=chance.random() < 0.7)
        self.deals[run].append(deal)
        self._by_run_id[run_id] = deal
        return deal

    def answer_as_provider(self, handler):
        body = handler.body
        deal = self._by_run_id[body["metadata"]]
        if deal.fault == "429":
            deal.statuses += (429,)
            handler.fail(429, "slow down", {"retry-after": "1"})
        else:
            deal.statuses += (200,)
            handler.send(200, json.dumps(message(body)).encode())


class _Handler(StreamRequestHandler):
    def handle(self):
        *run, run_id = json.loads(self.rfile.readline())
        deal = self.server.deal(tuple(run), run_id)
        self.wfile.write(json.dumps([deal.fault, deal.works]).encode() + b"\n")
        if deal.fault in ("agent killed", "worker killed") and self.rfile.readline():
            agent = _agent(run_id)
            worker = next(each for each in agent.parents() if "rerunner.runs" in " ".join(each.cmdline()))
            (agent if deal.fault == "agent killed" else worker).kill()


def _agent(run_id):
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if "python" in process.exe() and process.environ().get("RERUNNER_RUN_ID") == run_id:
                return process
    raise LookupError(f"no agent has the id {run_id}")
