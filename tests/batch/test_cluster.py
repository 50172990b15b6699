"""The batch on a real Dask scheduler, with worker processes, on the loopback interface."""

import os
import signal
import socket

import pytest

from bpr_edge import Detector, Progress, detect_files
from bpr_edge.options import OptionError
from tests.batch.folders import entries, fill, listing, snapshot
from tests.files.images import save, shapes

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def cluster():
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        silence_logs=50,
        scheduler_kwargs={"allowed_failures": 1},
    ) as cluster:
        yield cluster


def test_killing_a_worker_loses_nothing(tmp_path, cluster, monkeypatch):
    monkeypatch.chdir(tmp_path)  # The workers started somewhere else.
    folder = fill(tmp_path / "in", *(f"{n % 3}/{n}.png" for n in range(400)))
    (folder / "broken.png").write_bytes(b"\x89PNG\r\n\x1a\n")
    with distributed.Client(cluster, set_as_default=False) as client:
        victim = min(client.run(os.getpid).values())

        class Kill(Progress):
            count = 0

            def finished(self, outcome):
                self.count += 1
                if self.count == 40:
                    os.kill(victim, signal.SIGKILL)

        summary = detect_files("in", "shared", scheduler=cluster.scheduler_address, progress=Kill())
        assert victim not in client.run(os.getpid).values()
    assert (summary.done, summary.failed) == (400, 1)
    assert summary.failures[0].reason.startswith("in/broken.png: the file ends early")
    detect_files("in", "local")
    shared, local = snapshot(tmp_path / "shared"), snapshot(tmp_path / "local")
    assert {name: shared[name][0] for name in shared} == {name: local[name][0] for name in local}
    assert len(entries(tmp_path / "shared")) == 401
    assert detect_files("in", "shared").current == 400
    assert detect_files("in", "local", scheduler=cluster.scheduler_address).current == 400


class Crashing(Detector):
    def detect_rows(self, source):
        if source.shape[0] == 13:
            os._exit(1)
        return super().detect_rows(source)


def test_file_that_kills_its_workers_fails_alone(tmp_path, cluster):
    folder = fill(tmp_path / "in", "a.png", "b.png", "z.png")
    save(folder / "deadly.png", shapes(0, 13, 40))
    summary = detect_files(folder, tmp_path / "out", Crashing(), scheduler=cluster.scheduler_address)
    assert listing(tmp_path / "out") == {"a.png", "b.png", "z.png"}
    assert "deadly.png: every worker that tried it died" in summary.failures[0].reason


def test_absent_scheduler_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr("bpr_edge.batch.workers.cluster._CONNECT_SECONDS", 0.3)
    with socket.socket() as reserved:  # Ours, and not listening.
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(OSError, match=f"no Dask scheduler answers at {address}"):
            detect_files(fill(tmp_path / "in", "a.png"), tmp_path / "out", scheduler=address)
    assert listing(tmp_path / "out") == set()


@pytest.mark.parametrize("address", ["ftp://127.0.0.1:1", "127.0.0.1", "tcp://127.0.0.1:port"])
def test_malformed_address_is_wrong_usage(tmp_path, address):
    with pytest.raises(OptionError, match="not an address"):
        detect_files(fill(tmp_path / "in", "a.png"), tmp_path / "out", scheduler=address)
