"""A real one-node Kafka (KRaft) for development and tests. It needs Java 17 and nothing else.

    python deploy/kafka/broker.py --port 9092

Its jars are fetched once into .cache/kafka. It listens on this machine only, and its data is
deleted when it ends, unless --data names a folder.
"""

import argparse
import base64
import hashlib
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
import uuid
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Self

HERE = Path(__file__).resolve().parent
JARS = HERE.parents[1] / ".cache" / "kafka"
REPOSITORY = os.environ.get("MAVEN_REPOSITORY", "https://repo.maven.apache.org/maven2")
HOST = "127.0.0.1"
START_SECONDS = 180
NEEDS_JAVA = "Kafka needs Java 17 or later: `apt install default-jre-headless`, or adoptium.net"
# One compiler and one collector thread: the broker starts sooner, and leaves the cores to others.
JAVA_OPTIONS = ("-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1")


class BrokerError(Exception):
    """One line that says what is missing, and how to get it."""


def free_port() -> int:
    with socket.create_server((HOST, 0)) as server:
        return int(server.getsockname()[1])


def class_path() -> str:
    lines = (HERE / "jars.txt").read_text().splitlines()
    pins = [line.split() for line in lines if not line.startswith("#")]
    JARS.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(8) as pool:
        return os.pathsep.join(pool.map(lambda pin: str(_fetch(*pin)), pins))


def _fetch(checksum: str, path: str) -> Path:
    jar = JARS / Path(path).name
    if not jar.exists():
        try:
            with urllib.request.urlopen(f"{REPOSITORY}/{path}", timeout=60) as response:
                data = response.read()
        except OSError as error:
            way_out = "check the network, or set MAVEN_REPOSITORY to a mirror"
            raise BrokerError(f"{jar.name} cannot be fetched ({error}); {way_out}") from None
        if hashlib.sha256(data).hexdigest() != checksum:
            raise BrokerError(f"{jar.name} from {REPOSITORY} does not match its checksum")
        partial = jar.with_suffix(f".{os.getpid()}")
        partial.write_bytes(data)
        partial.replace(jar)
    return jar


class Broker:
    """Use as `with Broker() as broker`; clients connect to `broker.address`.

    `listeners` adds one on a free port for each protocol named, such as "SASL_SSL": see
    `addresses`. `properties` stand over the server's defaults. `format_arguments` go to
    `kafka-storage format`, such as ["--add-scram", "SCRAM-SHA-512=[name=a,password=b]"].
    """

    def __init__(
        self,
        port: int | None = None,
        *,
        listeners: Sequence[str] = (),
        properties: Mapping[str, object] | None = None,
        format_arguments: Sequence[str] = (),
        java_options: Sequence[str] = JAVA_OPTIONS,
        data: Path | None = None,
    ) -> None:
        self.port = port or free_port()
        self.address = f"{HOST}:{self.port}"
        self.addresses = {"PLAINTEXT": self.address}
        self.addresses |= {protocol: f"{HOST}:{free_port()}" for protocol in listeners}
        self.folder = data or Path(tempfile.mkdtemp(prefix="guardrail-kafka-"))
        self.log = self.folder / "broker.log"
        self.process: subprocess.Popen[bytes] | None = None
        self._keeps_data = data is not None
        self._properties = self._defaults() | dict(properties or {})
        self._format_arguments, self._java_options = format_arguments, java_options

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.stop(kill=not self._keeps_data)
        if not self._keeps_data:
            shutil.rmtree(self.folder, ignore_errors=True)

    def start(self) -> None:
        """Returns when the broker serves clients."""
        if not shutil.which("java"):
            raise BrokerError(NEEDS_JAVA)
        try:
            socket.create_server((HOST, self.port)).close()
        except OSError as error:
            raise BrokerError(f"port {self.port}: {error.strerror}; choose another") from None
        java = ["java", *self._java_options, "-cp", class_path()]
        self.folder.mkdir(parents=True, exist_ok=True)
        config = self.folder / "server.properties"
        config.write_text("".join(f"{key}={value}\n" for key, value in self._properties.items()))
        with self.log.open("wb") as log:
            if not (self.folder / "data" / "meta.properties").exists():
                cluster = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
                tool = ["kafka.tools.StorageTool", "format", f"--cluster-id={cluster}"]
                command = [*java, *tool, "-c", str(config), *self._format_arguments]
                if subprocess.run(command, stdout=log, stderr=log).returncode:
                    raise self._failure()
            self.process = subprocess.Popen([*java, "kafka.Kafka", config], stdout=log, stderr=log)
        give_up = time.monotonic() + START_SECONDS
        while b"Kafka Server started" not in self.log.read_bytes():
            if self.process.poll() is not None or time.monotonic() > give_up:
                raise self._failure()
            time.sleep(0.1)

    def stop(self, kill: bool = False) -> None:
        """Keeps the data, so that `start` goes on from it."""
        if self.process:
            (self.process.kill if kill else self.process.terminate)()
            self.process.wait()
            self.process = None

    def restart(self, kill: bool = False) -> None:
        self.stop(kill)
        self.start()

    def _failure(self) -> BrokerError:
        lines = self.log.read_text(errors="replace").splitlines()
        if any("UnsupportedClassVersionError" in line for line in lines):
            return BrokerError(NEEDS_JAVA)
        causes = [line for line in lines if "Exception" in line and not line.startswith("\t")]
        return BrokerError(f"Kafka did not start: {(causes or lines or ['no output'])[-1]}")

    def _defaults(self) -> dict[str, object]:
        controller = f"{HOST}:{free_port()}"
        served = ",".join(f"{name}://{address}" for name, address in self.addresses.items())
        protocols = "".join(f",{name}:{name}" for name in self.addresses)
        return {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@{controller}",
            "controller.listener.names": "CONTROLLER",
            "listeners": f"{served},CONTROLLER://{controller}",
            "advertised.listeners": served,
            "listener.security.protocol.map": f"CONTROLLER:PLAINTEXT{protocols}",
            "log.dirs": (self.folder / "data").as_posix(),
            "auto.create.topics.enable": "false",
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1000,
            "offsets.topic.num.partitions": 1,
            "offsets.topic.replication.factor": 1,
            "transaction.state.log.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "log.cleaner.dedupe.buffer.size": 2**22,
        }


def main() -> None:
    parser = argparse.ArgumentParser(description="Runs a one-node Kafka until Ctrl-C.")
    parser.add_argument("--port", type=int, default=9092)
    parser.add_argument("--data", type=Path, help="a folder that keeps the topics between runs")
    arguments = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with Broker(arguments.port, data=arguments.data) as broker:
            print(f"Kafka is ready on {broker.address}; Ctrl-C stops it.", flush=True)
            assert broker.process
            sys.exit(broker.process.wait())
    except BrokerError as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        pass


if __name__ == "__main__":
    main()
