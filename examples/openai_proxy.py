"""The official openai client, with one URL changed.

    GUARDRAIL_PROXY__BASE_URL=https://api.openai.com/v1 guardrail serve
    OPENAI_API_KEY=... python examples/openai_proxy.py MODEL

The source is invented, and is not clinical advice.
"""

import sys

from openai import OpenAI

SOURCE = "In cats, the maintenance dose of meloxicam is 0.05 mg/kg orally once daily."

with OpenAI(base_url="http://localhost:8484/v1") as client:
    stream = client.chat.completions.create(
        model=sys.argv[1],
        messages=[
            {"role": "system", "content": f"Answer from this source, and cite it.\n[1] {SOURCE}"},
            {"role": "user", "content": "What is the maintenance dose of meloxicam for a cat?"},
        ],
        stream=True,
        extra_body={"sources": [SOURCE]},
    )
    for chunk in stream:
        choice, gate = chunk.choices[0], chunk.guardrail
        if text := choice.delta.content:
            print(f"[check this] {text}" if gate["action"] == "flag" else text, end="", flush=True)
        if choice.finish_reason:
            print(f"\n[{gate['action']}] {gate['message']}")
