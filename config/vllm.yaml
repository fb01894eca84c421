# The LLM judge on vLLM:
#   vllm serve Qwen/Qwen3-14B --port 8001 --max-model-len 16384 --enable-prefix-caching
#   guardrail doctor --no-broker --config config/vllm.yaml
judge:
  kind: llm
llm:
  base_url: http://localhost:8001/v1
  model: Qwen/Qwen3-14B
  # The reader waits while a model reasons. To let it, remove extra_body and raise max_tokens.
  reasoning_ends_with: "</think>"
  extra_body:
    chat_template_kwargs: {enable_thinking: false}
