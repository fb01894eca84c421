"""The local judge: rules, a fact check and an entailment model, on ONNX Runtime."""
