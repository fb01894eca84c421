"""/v1/check, access, limits, and what is kept."""

import asyncio
import json
import os
import signal
import stat
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from guardrail import GuardrailError, Settings, Verdict
from streams.http import archive
from streams.http.server import listen
from tests.fixtures.generator import DONE, chunk, streamed
from tests.fixtures.http_server import REVIEW_TOKEN, serve_command


async def post(served, path="/v1/check", **request):
    async with served.http.post(path, **request) as response:
        return response.status, await response.json(content_type=None)


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


async def test_check_returns_the_verdict_and_keeps_it_with_its_alert(serve):
    served = await serve()
    status, body = await post(served, json={"id": 7, "text": "Give CRITICAL mg."})
    assert (status, body["id"], body["action"]) == (200, "7", "block")
    assert served.stored() == [Verdict.model_validate(body)]
    files = served.settings.serve
    assert json.loads(files.alerts_file.read_text())["claim"] == "Give CRITICAL mg."
    assert stat.S_IMODE(files.verdicts_file.stat().st_mode) == 0o600
    async with served.http.get("/metrics") as response:
        assert 'guardrail_answers_total{action="block",mode="stream"}' in await response.text()


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"", "not JSON"),
        (b'{"text": "\\ud83d"}', "not JSON"),
        (b'{"text": "a", "metadata": {"x": NaN}}', "not JSON"),
        (b'{"text": "\xb5g"}', "UTF-8"),
        (b'[{"text": "a"}]', "one JSON object"),
        (b'{"answer": "a"}', '"text" is missing'),
        (b'{"text": " "}', "empty"),
    ],
)
async def test_bad_input_is_named(serve, body, cause):
    status, reply = await post(await serve(), data=body)
    assert status == 400
    assert cause in reply["error"]["message"]


async def test_a_byte_order_mark_and_any_content_type_are_taken(serve):
    assert (await post(await serve(), data=b'\xef\xbb\xbf{"text": "Rest."}'))[0] == 200


@pytest.mark.parametrize("depth", [50, 150, 220, 254, 300, 2000])
async def test_deep_metadata_breaks_neither_the_check_nor_the_page(serve, depth):
    served = await serve()
    body = '{"text": "Rest.", "metadata": {"x": ' + "[" * depth + "]" * depth + "}}"
    status, _ = await post(served, data=body)
    assert (status, len(await served.reviewed())) in [(200, 1), (400, 0)]


async def test_a_body_past_the_limit_is_refused_whether_or_not_it_tells_its_size(serve):
    async def endless():
        while True:
            yield b" " * 60
            await asyncio.sleep(0.001)

    served = await serve(serve={"body_bytes": 100})
    for body in (b" " * 101, endless()):
        status, reply = await post(served, data=body)
        assert status == 413
        assert "serve.body_bytes" in reply["error"]["message"]


async def test_each_token_opens_only_its_own_door(serve):
    served, answer = await serve(serve={"tokens": "one, two"}), {"text": "Rest."}
    for token, api, review in [("two", 200, 401), (REVIEW_TOKEN, 401, 200), ("tw", 401, 401)]:
        assert (await post(served, json=answer, headers=bearer(token)))[0] == api
        async with served.http.get("/review/verdicts", headers=bearer(token)) as response:
            assert response.status == review
    for path in ("/v1/check", "/v1/chat/completions", "/review/playground"):
        assert (await post(served, path, json=answer))[0] == 401
    async with served.http.get("/v1/models") as response:
        assert response.status == 401
    for path in ("/", "/healthz", "/readyz", "/metrics"):
        async with served.http.get(path) as response:
            assert response.status == 200
            assert "Rest." not in await response.text()


async def test_an_open_api_still_guards_the_verdicts_and_refuses_other_sites(serve):
    served, answer = await serve(), {"text": "Rest."}
    async with served.http.get("/review/verdicts") as response:
        assert response.status == 401
    for origin, status in [("https://example.org", 403), ("http://localhost:3000", 200)]:
        assert (await post(served, json=answer, headers={"Origin": origin}))[0] == status


async def test_mistakes_in_the_settings_are_named_at_start(serve, tmp_path):
    with pytest.raises(GuardrailError, match="its own"):
        await serve(serve={"tokens": [REVIEW_TOKEN]})
    with pytest.raises(GuardrailError, match=r"serve\.verdicts_file"):
        await serve(serve={"verdicts_file": tmp_path / "absent" / "verdicts.jsonl"})
    with pytest.raises(ValidationError, match="must be a URL"):
        Settings(proxy={"base_url": "localhost:8000"})
    with listen(Settings(serve={"port": 0}).serve) as taken:
        host, port = taken.getsockname()
        assert host == "127.0.0.1"
        with pytest.raises(GuardrailError, match="--port"):
            await serve(serve={"port": port})
    with pytest.raises(GuardrailError, match="this server itself"):
        await serve(serve={"port": port}, proxy={"base_url": f"http://localhost:{port}/v1"})


def test_tokens_come_from_the_environment_with_commas(monkeypatch):
    monkeypatch.setenv("GUARDRAIL_SERVE__TOKENS", "123,abc")
    assert [token.get_secret_value() for token in Settings.load().serve.tokens] == ["123", "abc"]


async def test_the_page_reads_past_a_line_that_a_crash_cut_short(serve, tmp_path):
    (tmp_path / "verdicts.jsonl").write_text('{"id": "cut')
    served = await serve(serve={"review_verdicts": 3})
    for id in "ab":
        await post(served, json={"id": id, "text": "Rest."})
    assert {entry["id"] for entry in await served.reviewed()} == {"a", "b"}
    for id in "cd":
        await post(served, json={"id": id, "text": "Rest."})
    assert {entry["id"] for entry in await served.reviewed()} == {"b", "c", "d"}


@given(st.lists(st.text("ab", min_size=1)), st.integers(1, 8), st.integers(1, 9))
def test_the_last_lines_do_not_depend_on_where_blocks_are_cut(
    tmp_path_factory, lines, count, block
):
    path = tmp_path_factory.getbasetemp() / "lines"
    path.write_text("".join(f"{line}\n" for line in lines))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(archive, "_BLOCK_BYTES", block)
        assert archive._last_lines(path, count) == [line.encode() for line in lines[-count:]]


async def test_the_playground_is_neither_kept_nor_counted(serve):
    async def counted():
        async with served.http.get("/metrics") as response:
            return [
                line
                for line in (await response.text()).split("\n")
                if "_total{" in line and "guardrail_" in line
            ]

    served = await serve()
    before = await counted()
    trial = {"json": {"text": "CRITICAL"}, "headers": bearer(REVIEW_TOKEN)}
    async with served.http.post("/review/playground", **trial) as response:
        told = [json.loads(line) for line in (await response.text()).splitlines()]
    assert told[-1]["entry"]["action"] == "block"
    assert (await counted(), served.stored()) == (before, [])
    assert served.settings.serve.alerts_file.read_text() == ""


async def test_on_sigterm_an_open_answer_ends_and_no_secret_is_logged(tmp_path, generator):
    go_on = asyncio.Event()
    generator.script = [chunk("Meloxicam is a drug."), go_on, chunk(finish_reason="stop"), DONE]
    variables = {"GUARDRAIL_PROXY__BASE_URL": generator.url, "GUARDRAIL_PROXY__API_KEY": "SECRET"}
    async with serve_command(tmp_path, **variables) as (served, process):
        stream = await served.openai.chat.completions.create(
            model="m",
            messages=[{"role": "user", "content": "What is meloxicam?"}],
            stream=True,
            extra_body={"sources": ["Meloxicam is a drug."]},
        )
        process.send_signal(signal.SIGTERM)
        await asyncio.sleep(0.3)
        go_on.set()
        assert [got.choices[0].finish_reason async for got in stream][-1] == "stop"
        _, log = await process.communicate()
        assert (process.returncode, len(served.stored())) == (0, 1)
        assert b"SECRET" not in log
        assert b"eloxicam" not in log


async def test_schemathesis_finds_no_server_error(serve, generator, tmp_path):
    """SCHEMATHESIS_EXAMPLES=500 makes it a long run, with the boundary cases too."""
    examples = os.environ.get("SCHEMATHESIS_EXAMPLES")
    generator.script = streamed("Rest.")
    served = await serve(serve={"tokens": ["t"]}, proxy={"base_url": generator.url})
    checks = "not_a_server_error,status_code_conformance,response_schema_conformance,ignored_auth"
    process = await asyncio.create_subprocess_exec(
        *[sys.executable, "-m", "schemathesis.cli", "run", f"{served.url}/openapi.json"],
        *["--checks", checks, "--header", "Authorization: Bearer t", "--seed", "1"],
        *[
            "--phases",
            "coverage,fuzzing" if examples else "fuzzing",
            "--suppress-health-check",
            "all",
        ],
        *["--max-examples", examples or "25"],
        cwd=tmp_path,
        stdout=asyncio.subprocess.PIPE,
    )
    report = (await process.communicate())[0].decode()
    print(report)
    assert process.returncode == 0
    assert generator.bodies, "no chat request was valid enough to reach the generator"
    assert served.stored()
