"""Runs the examples and the README's Python snippets as written, but for their addresses."""

import asyncio
import json
import re
import shutil
import sys
from pathlib import Path

import httpx2
import pytest

from guardrail import Settings, metrics
from guardrail.judges.choice import choose_judge
from tests.fixtures.generator import streamed

ROOT = Path(__file__).parents[2]
SOUND = "Meloxicam is a non-steroidal anti-inflammatory drug [1]."
DOSE = "In cats, the maintenance dose of meloxicam is {} mg/kg orally once daily [1]."


def source_of(name):
    return (ROOT / name).read_text(encoding="utf-8")


def at_address(code, default_port, address):
    return re.sub(rf"(localhost|127\.0\.0\.1):{default_port}", address, code)


def at_server(code, served):
    return at_address(code, 8484, served.url.removeprefix("http://"))


async def run(code):
    """In a thread, since a script runs a loop of its own. Gives the script's names."""
    names = {"__name__": "__main__"}
    await asyncio.to_thread(exec, compile(code, "example", "exec"), names)
    return names


@pytest.fixture(autouse=True)
def environment(monkeypatch, shared_generator):
    monkeypatch.setenv("OPENAI_API_KEY", "test")
    monkeypatch.setenv("OPENAI_BASE_URL", shared_generator.url)
    monkeypatch.setenv("MODEL", "m")
    monkeypatch.setattr(sys, "argv", ["example", "m"])


def judge_errors():
    (family,) = metrics.JUDGE_ERRORS.collect()
    return sum(sample.value for sample in family.samples if sample.name.endswith("_total"))


@pytest.fixture(autouse=True)
def judge_never_fails(real_server):
    """A judge that fails blocks too, which would look like a wrong dose being caught."""
    errors, stored = judge_errors(), len(real_server.stored())
    yield
    assert judge_errors() == errors
    assert None not in [verdict.score for verdict in real_server.stored()[stored:]]


@pytest.fixture
async def worker(start_worker, kafka, monkeypatch):
    """With the real judge, on the topics that a client finds in its environment."""
    monkeypatch.setenv("GUARDRAIL_KAFKA__TOPIC_PREFIX", kafka.topic_prefix)
    await start_worker(choose_judge(Settings()))


@pytest.mark.parametrize(("dose", "action"), [("0.05", "pass"), ("0.5", "block")])
async def test_the_openai_example(real_server, shared_generator, capsys, dose, action):
    shared_generator.script = streamed(DOSE.format(dose))
    await run(at_server(source_of("examples/openai_proxy.py"), real_server))
    printed = capsys.readouterr().out
    assert f"[{action}]" in printed
    assert ("mg/kg" in printed) == (action == "pass")


async def test_the_langchain_example_stops_its_tenfold_dose(capsys):
    await run(source_of("examples/langchain_stream.py"))
    assert re.match(rf"{re.escape(SOUND)}\s+\[block\]", capsys.readouterr().out)


async def test_the_node_example_stops_its_tenfold_dose(real_server, tmp_path):
    if not shutil.which("node"):
        pytest.fail("node is not on PATH; install Node.js 20.10 or later", pytrace=False)
    script = tmp_path / "client.mjs"
    script.write_text(at_server(source_of("examples/stream_client.mjs"), real_server))
    process = await asyncio.create_subprocess_exec(
        "node", "--experimental-websocket", script, stdout=asyncio.subprocess.PIPE
    )
    printed, _ = await process.communicate()
    assert process.returncode == 0
    assert re.match(rf"{re.escape(SOUND)}\s+\[block\]", printed.decode())


async def test_the_rag_example(worker, broker, shared_generator):
    app = (await run(at_address(source_of("examples/rag_service.py"), 9092, broker)))["app"]
    client = httpx2.AsyncClient(transport=httpx2.ASGITransport(app), base_url="http://localhost")
    async with app.router.lifespan_context(app), client:
        for dose, shown, action in [("0.05", DOSE.format("0.05"), "pass"), ("0.5", "", "block")]:
            shared_generator.script = streamed(DOSE.format(dose))
            reply = await client.get("/ask", params={"question": "Meloxicam for a cat?"})
            *segments, done = map(json.loads, re.findall("data: (.*)", reply.text))
            assert ("".join(event["text"] for event in segments), done["action"]) == (shown, action)


async def test_the_readme_snippets_run_and_show_no_wrong_dose(
    worker, broker, real_server, shared_generator, capsys
):
    snippets = re.findall(r"^```python\n(.*?)^```", source_of("README.md"), re.M | re.S)
    assert snippets, "README.md has no ```python snippet"
    shared_generator.script = streamed(DOSE.format("0.5"))
    for snippet in snippets:
        capsys.readouterr()
        await run(at_server(at_address(snippet, 9092, broker), real_server))
        printed = capsys.readouterr().out
        assert "block" in printed or "could not be verified" in printed, snippet
        assert "0.5 mg" not in printed, snippet
