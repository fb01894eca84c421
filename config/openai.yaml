# The LLM judge on OpenAI. Questions, answers and passages of the sources are sent there.
# Set GUARDRAIL_LLM__API_KEY, then try it: guardrail doctor --no-broker --config config/openai.yaml
judge:
  kind: llm
llm:
  base_url: https://api.openai.com/v1
  model: gpt-4.1-mini
  max_tokens_field: max_completion_tokens
  # Your account's limit, divided by the number of workers. A segment takes three requests.
  requests_per_minute: 500
  # A reasoning model refuses a temperature, and its reasoning counts toward max_tokens:
  # temperature: null
  # max_tokens: 8192
  # extra_body: {reasoning_effort: low}
