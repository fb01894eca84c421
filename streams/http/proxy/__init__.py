"""/v1/chat/completions in front of a generator.

A reply is built anew, from judged text and a few named fields. Nothing else that the generator
sends is copied, so a field that it gains tomorrow is no way around the gate.
"""
