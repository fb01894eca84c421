"""The workers and the broker, and what is done to them. Each method but `close` is one fault."""

import asyncio
import signal
import sys

from deploy.kafka.demo import WorkerProcess


class Fleet:
    def __init__(self, broker, folder, variables, session, away_seconds, sabotage, chance):
        self._broker, self._folder, self._variables = broker, folder, variables
        self._session, self._away_seconds = session, away_seconds
        self._sabotage, self._chance = sabotage, chance
        self._away, self.journal = folder / "away", folder / "journal.txt"
        self._started = 0
        self.workers, self.misbehaved = [], []

    async def add(self, *alterations):
        self._started += 1
        command = [sys.executable, "-m", "tests.scripted_worker", "--delay", "0.03"]
        command += ["--away", str(self._away), "--journal", str(self.journal)]
        command += [f"--alter={name}" for name in (*alterations, *self._sabotage)]
        worker = WorkerProcess(command, self._variables, self._folder / f"{self._started}.log")
        self.workers.append(worker)
        await asyncio.to_thread(worker.wait_until_ready, 180)

    async def add_other_build(self):
        await self.add("other_cuts")

    async def kill(self):
        self._take_one().kill()

    async def terminate(self):
        worker = self._take_one()
        worker.process.terminate()
        try:
            if code := await asyncio.to_thread(worker.process.wait, 60):
                self.misbehaved.append(f"{worker.log.name}: exit status {code} after SIGTERM")
        finally:
            worker.kill()

    async def freeze(self):
        worker = self._chance.choice(self.workers)
        worker.process.send_signal(signal.SIGSTOP)
        # Some wake just as the new owner is replaying, which is the worst time.
        await asyncio.sleep(self._session + self._chance.uniform(0.2, 2))
        worker.process.send_signal(signal.SIGCONT)
        await asyncio.sleep(0.5)
        await asyncio.to_thread(worker.wait_until_ready, 180)

    async def restart_broker(self):
        await asyncio.to_thread(self._broker.restart)

    async def kill_broker(self):
        await asyncio.to_thread(self._broker.restart, kill=True)

    async def judge_away(self):
        self._away.touch()
        await asyncio.sleep(self._away_seconds)
        self._away.unlink()

    def close(self):
        for worker in self.workers:
            if worker.process.poll() is not None:
                self.misbehaved.append(f"{worker.log.name}: the worker ended by itself")
            worker.kill()

    def _take_one(self):
        return self.workers.pop(self._chance.randrange(len(self.workers)))
