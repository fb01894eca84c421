"""`guardrail alerts`: takes critical claims from their topic to the people who must know."""
