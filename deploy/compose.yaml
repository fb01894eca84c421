# The whole system on one machine, with sample traffic. For a look, not for production: nothing
# asks for a login, so every port is on loopback.
#
#   docker compose -f deploy/compose.yaml up --build     then open http://localhost:3000
name: guardrail

x-guardrail: &guardrail
  build: ..
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  restart: unless-stopped

x-settings: &settings
  GUARDRAIL_KAFKA__BOOTSTRAP_SERVERS: kafka:19092
  GUARDRAIL_KAFKA__PARTITIONS: "4"

services:
  kafka:
    image: apache/kafka:4.1.1
    ports: ["127.0.0.1:9092:9092"]
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_LISTENERS: INSIDE://:19092,OUTSIDE://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,OUTSIDE://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,OUTSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: "0"
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:19092"]
      interval: 15s
      timeout: 15s
      retries: 10

  worker:
    <<: *guardrail
    deploy: {replicas: 2}
    environment:
      <<: *settings
      GUARDRAIL_LOCAL__THREADS: "1"
      # Try shadow for the mode; or flag for on_critical, with 0 for block_below, to get a page.
      GUARDRAIL_POLICY__MODE: ${GUARDRAIL_POLICY__MODE:-stream}
      GUARDRAIL_POLICY__ON_CRITICAL: ${GUARDRAIL_POLICY__ON_CRITICAL:-block}
      GUARDRAIL_POLICY__BLOCK_BELOW: ${GUARDRAIL_POLICY__BLOCK_BELOW:-0.5}
    depends_on:
      kafka: {condition: service_healthy}

  alerts:
    <<: *guardrail
    command: [alerts, --host, 0.0.0.0]
    environment:
      <<: *settings
      GUARDRAIL_ALERTS__ALERTMANAGER_URLS: http://alertmanager:9093
      GUARDRAIL_ALERTS__INCLUDE_TEXT: "true" # the sample answers are invented
    healthcheck:
      test: [CMD, python3, -c, "import socket; socket.create_connection(('127.0.0.1', 9465))"]
    depends_on:
      kafka: {condition: service_healthy}

  traffic:
    <<: *guardrail
    entrypoint: [sh, -c, "while true; do guardrail send /examples/answers.jsonl; sleep 15; done"]
    environment: *settings
    volumes: ["../examples:/examples:ro"]
    healthcheck: {disable: true}
    depends_on:
      worker: {condition: service_healthy}

  prometheus:
    image: prom/prometheus:v3.5.0
    command: [--config.file=/etc/guardrail/prometheus.yaml, --storage.tsdb.path=/prometheus]
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./prometheus:/etc/guardrail:ro"]

  alertmanager:
    image: prom/alertmanager:v0.28.1
    command:
      - --config.file=/etc/guardrail/webhook.yaml
      - --storage.path=/alertmanager
      - --cluster.listen-address=
    ports: ["127.0.0.1:9093:9093"]
    volumes: ["./alertmanager:/etc/guardrail:ro"]

  webhook:
    image: python:3.11-slim-bookworm
    init: true
    user: "10001"
    command: [python3, /etc/guardrail/print_webhook.py]
    volumes: ["./alertmanager:/etc/guardrail:ro"]

  grafana:
    image: grafana/grafana:11.6.5
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_AUTH_BASIC_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/guardrail.json
    volumes:
      - ./grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
