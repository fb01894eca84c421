"""The Kafka transport. The client imports nothing from `worker`, which loads Faust."""
