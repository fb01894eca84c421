"""Settings of metrics and alerts."""

from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    HttpUrl,
    SecretStr,
    ValidationError,
    model_validator,
)
from pydantic_settings import NoDecode
from yaml import YAMLError, safe_load

from guardrail.settings.section import Section


def _listed(given: object) -> object:
    """A variable holds a list as `a,b` or as `["a", "b"]`."""
    if not isinstance(given, str):
        return given
    if not given.lstrip().startswith("["):
        return [item.strip() for item in given.split(",") if item.strip()]
    try:
        return safe_load(given)
    except YAMLError:
        raise ValueError("is not a list; write a,b") from None


def _http_url(url: SecretStr) -> SecretStr:
    try:
        return SecretStr(str(HttpUrl(url.get_secret_value().strip())))
    except ValidationError:
        raise ValueError("must be a URL that starts with http:// or https://") from None


def _header_value(token: SecretStr) -> SecretStr:
    # A secret made from a file ends in a line break.
    if not (text := token.get_secret_value().strip()).isprintable():
        raise ValueError("must be one line")
    return SecretStr(text)


# A webhook's URL is often its only credential.
SecretUrl = Annotated[SecretStr, AfterValidator(_http_url)]


class MetricsSettings(Section):
    """Prometheus metrics."""

    metadata_keys: Annotated[tuple[str, ...], NoDecode, BeforeValidator(_listed)] = ("model",)
    """Answers and claims are also counted by these keys of `metadata`, such as model and tenant.
    Their values reach Prometheus and alerts, so choose none that names a person."""
    max_values: int = Field(50, ge=1, le=10_000)
    """The most distinct values of one key. Later ones are counted together, as "(other)"."""


class AlertsSettings(Section):
    """Where `guardrail alerts` sends critical claims. With no URL, it prints them."""

    alertmanager_urls: Annotated[tuple[SecretUrl, ...], NoDecode, BeforeValidator(_listed)] = ()
    """Every member of one Alertmanager cluster, such as http://alertmanager:9093."""
    webhook_url: SecretUrl | None = None
    """Gets one JSON POST for each critical claim."""
    webhook_token: Annotated[SecretStr, AfterValidator(_header_value)] | None = None
    """Sent to the webhook as a bearer token."""
    include_text: bool = False
    """Lets clinical text leave: the question, the claim, its evidence and all metadata."""
    active_seconds: float = Field(1200, ge=60, le=604_800)
    """How long a claim's alert stays active in Alertmanager. Keep it above the 15 minutes of the
    Prometheus rule for the same claim, or that rule pages again when this alert ends."""

    @model_validator(mode="after")
    def _check_one_login(self) -> Self:
        url = self.webhook_url.get_secret_value() if self.webhook_url else ""
        if self.webhook_token and "@" in urlsplit(url).netloc:
            raise ValueError("webhook_url holds a login; leave out that or webhook_token")
        return self
