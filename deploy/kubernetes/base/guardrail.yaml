# Settings, as in config/default.yaml. Logins come from the secrets: see ../secrets.example.yaml.
policy:
  mode: stream
kafka:
  bootstrap_servers: kafka.example.com:9093
  security_protocol: SASL_SSL
  sasl_mechanism: SCRAM-SHA-512
  create_topics: false
  compression: zstd
metrics:
  metadata_keys: [model]
alerts:
  alertmanager_urls:
    - http://alertmanager-operated.monitoring:9093
