#!/bin/sh
# Prints deploy/prometheus/rules.yaml as a PrometheusRule, for `kubectl apply -f -`.
set -e
echo 'apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: guardrail
spec:'
sed 's/^/  /' "$(dirname "$0")/../../prometheus/rules.yaml"
