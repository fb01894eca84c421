# The LLM judge on Ollama:
#   OLLAMA_CONTEXT_LENGTH=8192 OLLAMA_NUM_PARALLEL=4 ollama serve
#   ollama pull gemma3:12b
#   guardrail doctor --no-broker --config config/ollama.yaml
judge:
  kind: llm
llm:
  base_url: http://localhost:11434/v1
  model: gemma3:12b
  max_tokens: 1024
  # Keep this at the server's window: Ollama cuts a longer prompt, and still answers.
  context_tokens: 8192
  max_in_flight: 4
  # GateClient and `guardrail send` wait 30 s; raise their timeout to match.
  call_seconds: 60
  segment_seconds: 180
