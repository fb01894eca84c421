# The LLM judge on OpenRouter. Questions, answers and passages of the sources are sent there,
# and on to the model's provider. Set GUARDRAIL_LLM__API_KEY, then try it:
# guardrail doctor --no-broker --config config/openrouter.yaml
judge:
  kind: llm
llm:
  base_url: https://openrouter.ai/api/v1
  model: google/gemini-2.5-flash
  max_tokens: 4096
  code_fence: true
  extra_body:
    provider:
      require_parameters: true # only providers that keep to the JSON schema
      data_collection: deny
