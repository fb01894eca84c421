"""Makes the fixtures in tests/fixtures/ available to every test, and seeds Hypothesis."""

import os
from pathlib import Path

from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

for name in [name for name in os.environ if name.startswith("GUARDRAIL_")]:
    del os.environ[name]

pytest_plugins = [
    f"tests.fixtures.{path.stem}"
    for path in sorted((Path(__file__).parent / "fixtures").glob("*.py"))
]
