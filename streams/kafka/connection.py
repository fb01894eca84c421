"""Turns settings into aiokafka's arguments, and its failures into errors that name the way out."""

import asyncio
import inspect
import pkgutil
import ssl
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Any

from aiokafka import AIOKafkaConsumer, errors
from aiokafka.abc import AbstractTokenProvider
from aiokafka.conn import AIOKafkaConnection, collect_hosts, create_conn
from aiokafka.helpers import create_ssl_context

from guardrail.errors import GuardrailError
from guardrail.settings.kafka import KafkaSettings

_CONNECT_MS = 10_000
_RIGHTS = "`guardrail topics` lists the rights that are needed"


def connection_arguments(kafka: KafkaSettings) -> dict[str, Any]:
    """For any of aiokafka's producer, consumer and admin client."""
    return {"bootstrap_servers": kafka.bootstrap_servers, **_identity(kafka)}


async def connect(kafka: KafkaSettings) -> AIOKafkaConnection:
    """A connection to the first broker that answers. aiokafka's clients hide why none did."""
    identity = _identity(kafka)
    for host, port, _ in collect_hosts(kafka.bootstrap_servers):
        try:
            return await create_conn(host, port, request_timeout_ms=_CONNECT_MS, **identity)
        except (OSError, errors.KafkaError) as error:
            failure = error
    raise explain_failure(kafka, failure) from None


@asynccontextmanager
async def open_consumer(kafka: KafkaSettings, **options: Any) -> AsyncIterator[AIOKafkaConsumer]:
    """A started consumer, with aiokafka's `options`. Its errors become `GuardrailError`."""
    (await connect(kafka)).close()
    consumer = AIOKafkaConsumer(**connection_arguments(kafka), **options)
    try:
        with clear_errors(kafka):
            await consumer.start()
            yield consumer
    finally:
        await stop_consumer(consumer)


async def stop_consumer(consumer: AIOKafkaConsumer) -> None:
    """aiokafka's stop() can raise its own cancelled fetch, and then leaves its sockets open."""
    stopping = asyncio.create_task(consumer.stop())
    await asyncio.wait([stopping], timeout=2)
    stopping.cancel()
    await consumer._client.close()


@contextmanager
def clear_errors(kafka: KafkaSettings) -> Iterator[None]:
    """Raises aiokafka's errors as `GuardrailError`."""
    try:
        yield
    except errors.KafkaError as error:
        raise explain_failure(kafka, error) from None


def explain_failure(kafka: KafkaSettings, error: BaseException) -> GuardrailError:
    user = f'"{kafka.sasl_username}"' if kafka.sasl_username else "this client"
    match error:
        case errors.SaslAuthenticationFailed():
            secret = "sasl_token_provider" if kafka.sasl_token_provider else "sasl_password"
            cause = f"the login of {user} was refused; check kafka.{secret} and sasl_mechanism"
        case errors.UnsupportedSaslMechanismError():
            cause = f"{kafka.sasl_mechanism} is not enabled there; check kafka.sasl_mechanism"
        case errors.IllegalSaslStateError():
            cause = "that port takes no login; check kafka.security_protocol"
        case errors.TopicAuthorizationFailedError():
            topic = next(iter(error.args), "a topic")
            cause = f"{user} lacks a right on {topic}; {_RIGHTS}"
        case errors.GroupAuthorizationFailedError():
            cause = f"{user} lacks a right on its consumer group; {_RIGHTS}"
        case errors.ClusterAuthorizationFailedError():
            cause = f"{user} lacks a right on the cluster; {_RIGHTS}"
        case errors.MessageSizeTooLargeError() | errors.RecordListTooLargeError():
            cause = "a message was too large; lower kafka.max_message_bytes to the topic's limit"
        case errors.InvalidSessionTimeoutError():
            cause = "kafka.session_timeout_seconds is outside the range that the broker allows"
        case ssl.SSLCertVerificationError():
            cause = f"its certificate is refused ({error.verify_message}); check kafka.ssl_cafile"
        case ssl.SSLError() | ConnectionResetError() | errors.KafkaConnectionError():
            protocol = kafka.security_protocol
            cause = f"the connection was closed; check kafka.security_protocol (now {protocol})"
        case OSError():
            cause = "no broker answers; start one (`make kafka`) or set kafka.bootstrap_servers"
        case _:
            cause = str(error)
    return GuardrailError(f"Kafka at {kafka.bootstrap_servers}: {cause}")


def _identity(kafka: KafkaSettings) -> dict[str, Any]:
    password, provider = kafka.sasl_password, kafka.sasl_token_provider
    return {
        "client_id": "guardrail",
        "security_protocol": kafka.security_protocol,
        "ssl_context": _ssl_context(kafka) if "SSL" in kafka.security_protocol else None,
        "sasl_mechanism": kafka.sasl_mechanism,
        "sasl_plain_username": kafka.sasl_username,
        "sasl_plain_password": password.get_secret_value() if password else None,
        "sasl_oauth_token_provider": _TokenProvider(provider) if provider else None,
    }


def _ssl_context(kafka: KafkaSettings) -> Any:
    try:
        return create_ssl_context(
            cafile=kafka.ssl_cafile,
            certfile=kafka.ssl_certfile,
            keyfile=kafka.ssl_keyfile,
            # With None, OpenSSL would stop to ask at the terminal.
            password=kafka.ssl_password.get_secret_value() if kafka.ssl_password else "",
        )
    except OSError as error:
        files = ", ".join(str(f) for f in (kafka.ssl_cafile, kafka.ssl_certfile) if f)
        way_out = "check the kafka.ssl_ settings; the files must be PEM"
        raise GuardrailError(f"{files}: cannot be loaded ({error.strerror}); {way_out}") from None


class _TokenProvider(AbstractTokenProvider):  # type: ignore[misc]
    def __init__(self, path: str) -> None:
        try:
            self._function = pkgutil.resolve_name(path)
        except (ImportError, AttributeError) as error:
            raise GuardrailError(f"kafka.sasl_token_provider: {error}") from None

    async def token(self) -> str:
        try:
            token = await asyncio.to_thread(self._function)
            return str(await token if inspect.isawaitable(token) else token)
        except Exception as error:
            # As a KafkaError it is retried. Only the type is told: the message could hold a key.
            cause = f"kafka.sasl_token_provider raised {type(error).__name__}"
            raise errors.KafkaError(cause) from None
