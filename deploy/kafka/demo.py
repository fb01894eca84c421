"""Runs the examples through a throwaway broker and a worker: `python -m deploy.kafka.demo`."""

import os
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from deploy.kafka.broker import HOST, Broker, BrokerError, free_port

GUARDRAIL = [sys.executable, "-c", "from streams.cli import main; main()"]
EXAMPLES = Path(__file__).resolve().parents[2] / "examples" / "answers.jsonl"


class WorkerProcess:
    """`command` takes --port. The worker's log is added to `log`."""

    def __init__(self, command: Sequence[str], variables: Mapping[str, str], log: Path) -> None:
        self.port, self.log = free_port(), log
        with log.open("ab") as output:
            self.process = subprocess.Popen(
                [*command, "--port", str(self.port)],
                env={**os.environ, **variables},
                stdout=output,
                stderr=output,
            )

    def get(self, path: str) -> str | None:
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with direct.open(f"http://{HOST}:{self.port}{path}", timeout=5) as response:
                return str(response.read().decode())
        except OSError:
            return None

    def wait_until_ready(self, seconds: float = 1800) -> None:
        give_up = time.monotonic() + seconds
        while self.get("/readyz") is None:
            if self.process.poll() is not None or time.monotonic() > give_up:
                last_words = self.log.read_text().strip().rpartition("\n")[2]
                raise BrokerError(f"the worker did not start: {last_words}")
            time.sleep(0.1)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()


@contextmanager
def running_worker(
    command: Sequence[str], variables: Mapping[str, str], log: Path
) -> Iterator[WorkerProcess]:
    worker = WorkerProcess(command, variables, log)
    try:
        worker.wait_until_ready()
        yield worker
    finally:
        worker.kill()


def main() -> int:
    print("Starting Kafka. The first run fetches it (40 MB).", flush=True)
    with Broker() as broker:
        variables = {"GUARDRAIL_KAFKA__BOOTSTRAP_SERVERS": broker.address}
        print("Starting `guardrail worker`. The first run fetches the model.", flush=True)
        with running_worker([*GUARDRAIL, "worker"], variables, broker.folder / "worker.log"):
            print(f"Running `guardrail send examples/{EXAMPLES.name}`.\n", flush=True)
            sent = subprocess.run([*GUARDRAIL, "send", str(EXAMPLES)], env=os.environ | variables)
    return 0 if sent.returncode == 1 else sent.returncode  # some examples are there to be blocked


if __name__ == "__main__":
    try:
        sys.exit(main())
    except BrokerError as error:
        sys.exit(f"error: {error}")
