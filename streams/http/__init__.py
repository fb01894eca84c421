"""`guardrail serve`: the HTTP API, the OpenAI-compatible proxy and the served review page."""
