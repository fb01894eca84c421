# yaml-language-server: $schema=../docs/schemas/settings.json
## Every setting, with its default. Copy this file, remove the "# " before what you change, and
## pass it with --config. The environment stands over the file: GUARDRAIL_POLICY__MODE=hold.
## `make generated` writes this file from guardrail/settings/.

## What is released, flagged and blocked.
policy:
  ## stream: text leaves as it is judged. hold: nothing leaves until all is judged. shadow: all text
  ## passes, and the verdict says what would have happened.
  # mode: "stream"

  ## A claim weighs its harm to this power.
  # exponent: 2.426

  ## An answer that scores lower is blocked.
  # block_below: 0.5

  ## If every unsupported claim is under this harm, a low score only flags.
  # minor_harm: 2.5

  ## An answer that scores lower is flagged.
  # flag_below: 0.8

  ## An unsupported claim at or above this harm is critical.
  # critical_harm: 4.5

  ## An unsupported claim at or above this harm flags its segment and the answer.
  # flag_harm: 3.5

  ## block: the answer stops. redact: a notice replaces the rest of the paragraph. flag: the claim
  ## is released, unless the score is low enough to block.
  # on_critical: "block"

  ## block, or flag, which releases text that was not judged.
  # on_judge_error: "block"

  ## check, or skip, which releases text with no citation unjudged.
  # uncited: "check"

  ## sources: a quote is read in its place, then the rest is searched. excerpt: only the quote
  ## counts.
  # evidence: "sources"

  ## Take a quote as evidence where its source is not given.
  # trust_quotes: false

  ## What the reader is told after a block.
  # block_message: "This answer was stopped because it could not be verified."

  ## What the reader sees in place of redacted text.
  # redaction_notice: "[Removed: this could not be verified.]"

## An answer past a limit is blocked.
limits:
  ## The longest answer.
  # text_characters: 100000

  ## The most text in one answer's sources.
  # source_characters: 5000000

  ## The longest question.
  # question_characters: 20000

  ## The longest pause inside an answer.
  # silence_seconds: 60.0

  ## The longest that a whole answer may take.
  # answer_seconds: 600.0

## Who judges the claims.
judge:
  ## local: a model on this machine. llm: an OpenAI-compatible endpoint. cascade: local first, and
  ## the LLM for what is doubtful, dangerous or not in English.
  # kind: "local"

  ## Who cuts a segment into claims, if not `kind`.
  # decompose: null

  ## Who checks claims against the evidence, if not `kind`.
  # verify: null

  ## Who rates harm, if not `kind`.
  # harm: null

  ## local: where the LLM fails, the local judge takes over, and the verdict says so.
  # fallback: "none"

  ## A number, unit, route, interval, drug or species that disagrees with the evidence makes a claim
  ## unsupported, whatever the LLM says.
  # fact_veto: true

  ## The cascade asks the LLM where the local probability of support is between this...
  # doubtful_from: 0.1

  ## ...and this.
  # doubtful_to: 0.9

  ## The cascade always asks the LLM about a claim of this harm or more.
  # dangerous_harm: 3.5

  ## Where the LLM decomposes, it starts on a sentence while its quote is still being written. That
  ## saves the reader one call's time, and wastes a call where the sentence goes on.
  # head_start: true

  ## For evaluation. verification_only: every claim has harm 3, so none is critical. joint: one LLM
  ## prompt gives both support and harm.
  # ablation: "none"

## The local judge.
local:
  ## Where the prepared model is kept. By default, in the Hugging Face cache (HF_HOME).
  # cache: null

  ## Weights that training/fit.py wrote. By default, those in the package.
  # heads: null

  ## How many cores run the model. By default, all of the machine's, up to 8.
  # threads: null

  ## A claim is supported from this probability. A dose, an interaction or a contraindication needs
  ## 0.6 or more.
  # supported_from: 0.4

## The LLM judge, for judge.kind llm or cascade.
llm:
  ## The address up to /chat/completions, such as http://localhost:8080/v1.
  # base_url: null

  ## The model, as the server names it.
  # model: null

  ## Best given as GUARDRAIL_LLM__API_KEY. OPENAI_API_KEY is never sent.
  # api_key: null

  ## The strictest that the server takes. The reply is checked in every case.
  # response_format: "json_schema"

  ## null sends none, for models that refuse it.
  # temperature: 0.0

  ## The longest reply, reasoning included. null sends no limit.
  # max_tokens: 2048

  ## The name under which the server takes that limit.
  # max_tokens_field: "max_tokens"

  ## The context window. Set it for a server that cuts a long prompt without saying so.
  # context_tokens: null

  ## For a model that writes its reasoning before the JSON, what ends that: "</think>".
  # reasoning_ends_with: null

  ## Take JSON that comes inside a Markdown code fence.
  # code_fence: false

  ## More fields for every request, such as reasoning_effort.
  # extra_body: {}

  ## Calls for each judgement. Support takes a majority, and harm the mean.
  # samples: 1

  ## For one process, retries included.
  # requests_per_minute: null

  ## The most calls at a time, for one process.
  # max_in_flight: 64

  ## A call that takes longer is tried again.
  # call_seconds: 15.0

  ## How often a call is tried, in all.
  # attempts: 3

  ## The pause before the first retry, which then doubles. Retry-After stands over it.
  # backoff_seconds: 0.5

  ## After this many calls in a row that the server did not serve, calls fail at once...
  # breaker_failures: 5

  ## ...and the server is tried again this often, until it answers.
  # breaker_seconds: 10.0

  ## How many replies are kept in memory, for text that comes again.
  # cache_entries: 4096

  ## The deadline for all of a segment's calls, with their waiting and their retries.
  # segment_seconds: 25.0

  ## A folder whose decompose.md, verify.md, harm.md or joint.md replaces the built-in one.
  # prompts: null

  ## What differs for this stage, from base_url to cache_entries, as in {model: small}. A stage with
  ## another base_url inherits nothing, so a key never goes to another server.
  # decompose: null

  ## Likewise.
  # verify: null

  ## Likewise.
  # harm: null

## The broker and the topics.
kafka:
  ## Brokers, as host:port, separated by commas.
  # bootstrap_servers: "localhost:9092"

  ## Topics are PREFIX.answers, .gated, .verdicts, .alerts and .dead-letter.
  # topic_prefix: "guardrail"

  ## The workers' consumer group. By default, the prefix.
  # group: null

  ## Another name for the input.
  # answers_topic: null

  ## Another name for the topic of readers' events.
  # gated_topic: null

  ## Another name for the topic of verdicts.
  # verdicts_topic: null

  ## Another name for the topic of critical claims.
  # alerts_topic: null

  ## Another name for the topic of input that could not be read.
  # dead_letter_topic: null

  ## Create the topics that are absent. If false, start-up only checks them.
  # create_topics: true

  ## Of each topic that is created. It is the most workers that can share the load.
  # partitions: 12

  ## Copies of each topic that is created. By default 3, or as many as there are brokers.
  # replication: null

  ## The largest message that is sent. Longer sources are split, and verdicts truncated.
  # max_message_bytes: 1000000

  ## Of what is sent: none, gzip, snappy, lz4 or zstd. All five are read.
  # compression: "none"

  ## Where a new group begins: earliest, or latest, for a trial on live input only.
  # start_from: "earliest"

  ## How long a dead worker's readers wait before another worker takes over.
  # session_timeout_seconds: 8.0

  ## A worker stops reading while this many segments wait for its judge.
  # max_waiting_segments: 256

  ## PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL.
  # security_protocol: "PLAINTEXT"

  ## The authority that signed the brokers' certificates (PEM). By default, the system's.
  # ssl_cafile: null

  ## This client's certificate (PEM), where the broker asks for one.
  # ssl_certfile: null

  ## Its private key, unless that is in the same file.
  # ssl_keyfile: null

  ## The password of that key.
  # ssl_password: null

  ## PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 or OAUTHBEARER.
  # sasl_mechanism: "PLAIN"

  ## For PLAIN and SCRAM.
  # sasl_username: null

  ## For PLAIN and SCRAM. Best set as GUARDRAIL_KAFKA__SASL_PASSWORD.
  # sasl_password: null

  ## For OAUTHBEARER: package.module:function. It may be async, and returns a fresh token.
  # sasl_token_provider: null

## The HTTP server.
serve:
  ## The address to listen on. 0.0.0.0 is every interface: set tokens too.
  # host: "127.0.0.1"

  ## The port to listen on. 0 takes a free one.
  # port: 8484

  ## Bearer tokens for /v1, as a list or parted by commas. With none, /v1 is open.
  # tokens: []

  ## The token of the review page, which shows withheld text. If not set, one is made at start, and
  ## printed only to a terminal.
  # review_token: null

  ## How many of the latest verdicts the review page loads.
  # review_verdicts: 1000

  ## The largest request body or WebSocket message.
  # body_bytes: 16000000

  ## How many answers one WebSocket may have open.
  # answers_per_socket: 100

  ## process: the server judges. workers: answers go through Kafka to `guardrail worker`.
  # judge_in: "process"

  ## Where verdicts are appended, unless kafka.bootstrap_servers is set.
  # verdicts_file: "verdicts.jsonl"

  ## Where alerts are appended, unless kafka.bootstrap_servers is set.
  # alerts_file: "alerts.jsonl"

## The generator behind /v1/chat/completions.
proxy:
  ## An OpenAI-compatible endpoint, with its /v1. Without it, the proxy is off.
  # base_url: null

  ## The generator's key. If neither this nor serve.tokens is set, the caller's is passed on.
  # api_key: null

  ## Functions that the model may call. Their arguments are not judged, so name only those whose
  ## arguments no reader sees.
  # allowed_tools: []

  ## End a blocked reply's text with policy.block_message, for apps that ignore finish_reason.
  # block_message_in_content: false

## Prometheus metrics.
metrics:
  ## Answers and claims are also counted by these keys of `metadata`, such as model and tenant.
  ## Their values reach Prometheus and alerts, so choose none that names a person.
  # metadata_keys: ["model"]

  ## The most distinct values of one key. Later ones are counted together, as "(other)".
  # max_values: 50

## Where `guardrail alerts` sends critical claims. With no URL, it prints them.
alerts:
  ## Every member of one Alertmanager cluster, such as http://alertmanager:9093.
  # alertmanager_urls: []

  ## Gets one JSON POST for each critical claim.
  # webhook_url: null

  ## Sent to the webhook as a bearer token.
  # webhook_token: null

  ## Lets clinical text leave: the question, the claim, its evidence and all metadata.
  # include_text: false

  ## How long a claim's alert stays active in Alertmanager. Keep it above the 15 minutes of the
  ## Prometheus rule for the same claim, or that rule pages again when this alert ends.
  # active_seconds: 1200.0
