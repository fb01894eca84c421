"""The LLM judge: three prompts, on any OpenAI-compatible endpoint."""
