"""A real scheduler and real workers, all on the loopback address."""

import json
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import pytest

import engine
from engine.batch.workers import CHUNK
from tests.composer.cli.conftest import ORDERS
from tests.support import PROJECT

distributed = pytest.importorskip("distributed")

ROWS = CHUNK * 24
STOCK = """\
ruleset "Stock"
    mode inference

fact Order
    Sku: string
    Price: decimal = 0

fact Offer
    Sku: string
    Price: decimal

rule "Price"
    if Order.Sku == Offer.Sku
    then Order.Price = Offer.Price
"""


@contextmanager
def dask(folder, *arguments):
    """In a folder of its own, where no file of the test's can be found by its name."""
    start = f"import sys; sys.path.insert(0, {str(PROJECT)!r}); from dask.__main__ import main; main()"
    local = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", start, *arguments, *local], cwd=folder, **quiet) as started:
        try:
            yield started
        finally:
            started.kill()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    home = tmp_path_factory.mktemp("cluster")
    note = home / "scheduler.json"
    with ExitStack() as stack:
        scheduler = stack.enter_context(dask(home, "scheduler", "--port", "0", "--scheduler-file", note))
        options = ("--scheduler-file", note, "--no-nanny", "--nthreads", "2", "--local-directory", home)
        workers = [stack.enter_context(dask(home, "worker", *options)) for _ in range(2)]
        while not (note.exists() and note.read_text().rstrip().endswith("}")):
            assert scheduler.poll() is None
            time.sleep(0.05)
        address = json.loads(note.read_text())["address"]
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
            assert all(each.startswith("tcp://127.0.0.1:") for each in (address, *client.nthreads()))
        yield address, workers


def orders():
    Path("rows.csv").write_text("Quantity,Price\n" + "".join(f"{each % 97},{each}.50\n" for each in range(ROWS)))
    return "rows.csv"


@pytest.mark.slow
def test_a_cluster_gives_the_same_impact_and_shares_facts_without_a_disk(cluster, command):
    Path("new.ruleset").write_text(ORDERS.replace(">= 0", "> 3"))
    comparison = ("compare", "orders.ruleset", "new.ruleset", orders(), "--json")
    Path("stock.ruleset").write_text(STOCK)
    Path("offers.csv").write_text("Sku,Price\na,1.50\nb,2\n")
    Path("sales.csv").write_text("Order.Sku\na\nb\nc\n")
    for arguments in (comparison, ("run", "stock.ruleset", "sales.csv", "Offer=offers.csv", "--json")):
        alone = command(*arguments)
        assert alone.lines
        assert command(*arguments, "--scheduler", cluster[0]) == alone


def test_the_output_is_the_same_although_a_worker_is_killed_midway(cluster):
    address, workers = cluster
    batch = engine.Batch(engine.Recipe("orders.ruleset"), [orders()], trace=True)
    batch.write("alone.jsonl")

    def kill_midway(doing, done, total):
        if done == ROWS // 3:
            workers[0].kill()
            workers[0].wait()

    batch.write("cluster.jsonl", engine.Workers(scheduler=address), kill_midway)
    assert (workers[0].poll() is not None, workers[1].poll()) == (True, None)
    assert Path("cluster.jsonl").read_text().count("\n") == ROWS
    assert Path("cluster.jsonl").read_bytes() == Path("alone.jsonl").read_bytes()


def test_an_address_without_a_scheduler_is_refused(command, monkeypatch):
    monkeypatch.setattr("engine.batch.processes._CONNECT_SECONDS", 0.3)
    with closing(socket.socket()) as own:
        own.bind(("127.0.0.1", 0))  # and does not listen
        address = f"tcp://127.0.0.1:{own.getsockname()[1]}"
        ending = command("run", "orders.ruleset", "order.json", "--scheduler", address, "--output", "out.jsonl")
    assert (ending.status, Path("out.jsonl").exists()) == (2, False)
    assert f"No Dask scheduler answers at {address}" in ending.err
