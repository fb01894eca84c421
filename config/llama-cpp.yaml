# The LLM judge on llama.cpp:
#   llama-server --model MODEL.gguf --alias judge --port 8081 --ctx-size 32768 --parallel 4
#   guardrail doctor --no-broker --config config/llama-cpp.yaml
judge:
  kind: llm
llm:
  base_url: http://localhost:8081/v1
  model: judge
  max_tokens: 1024
  max_in_flight: 4
  # For a CPU. GateClient and `guardrail send` wait 30 s; raise their timeout to match.
  call_seconds: 120
  segment_seconds: 300
