"""A broker as a managed service runs it: TLS, logins, and only the rights that we ask for."""

import asyncio
import base64
import json
import subprocess
import time
from contextlib import closing

import pytest
from aiokafka.protocol.admin import CreateAclsRequest

from deploy.kafka.broker import Broker, free_port
from guardrail import GuardrailError, Settings
from guardrail.settings.kafka import KafkaSettings
from streams import GateClient
from streams.alerts.following import forward
from streams.alerts.receivers import receivers_in
from streams.history import find_verdicts, hours_ago
from streams.kafka.connection import connect
from streams.kafka.provision import rights
from streams.kafka.topics import ensure_topics
from tests.fixtures.kafka import _running_worker
from tests.fixtures.monitoring import GUARDRAIL, eventually, output_of, variables

USERS = ("worker", "client", "operator", "alerts")
CODECS = ("none", "gzip", "snappy", "lz4", "zstd")  # in the order of their numbers in a batch
LOGIN = "org.apache.kafka.common.security"
TEXT = "It helps. " * 20 + "\n\nA CRITICAL dose."


def token():
    """Unsigned, which is what Kafka's built-in validator takes."""
    claims = {"sub": "worker", "iat": int(time.time()) - 60, "exp": int(time.time()) + 3600}
    parts = (json.dumps(part).encode() for part in ({"alg": "none"}, claims))
    return "".join(base64.urlsafe_b64encode(part).decode().rstrip("=") + "." for part in parts)


def bad_token():
    return "s3cret"


class Secured:
    def __init__(self, broker, certificate):
        self.broker, self.certificate = broker, certificate

    def settings(self, user, **changes):
        fields = {
            "bootstrap_servers": self.broker.addresses["SASL_SSL"],
            "security_protocol": "SASL_SSL",
            "ssl_cafile": self.certificate,
            "sasl_mechanism": "SCRAM-SHA-512",
            "sasl_username": user,
            "sasl_password": f"{user}-password",
            "create_topics": False,
        }
        return Settings(kafka=fields | changes)

    def with_token(self, function):
        login = {"sasl_username": None, "sasl_password": None, "sasl_mechanism": "OAUTHBEARER"}
        return self.settings("worker", sasl_token_provider=f"{__name__}:{function}", **login)

    def last_codec(self, topic):
        """Of the last batch in the broker's own file."""
        (file,) = (self.broker.folder / "data" / f"{topic}-0").glob("*.log")
        log = file.read_bytes()
        while (size := 12 + int.from_bytes(log[8:12])) < len(log):
            log = log[size:]
        return CODECS[log[22] & 7]


@pytest.fixture(scope="module")
async def secured(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tls")
    key, certificate, both = folder / "key.pem", folder / "certificate.pem", folder / "both.pem"
    request = (
        "req -x509 -newkey rsa:2048 -nodes -subj /CN=kafka -addext subjectAltName=IP:127.0.0.1"
    )
    output_of("openssl", *request.split(), "-keyout", key, "-out", certificate)
    both.write_text(key.read_text() + certificate.read_text())
    listener = "listener.name.sasl_ssl"
    properties = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": both,
        "sasl.enabled.mechanisms": "SCRAM-SHA-512,OAUTHBEARER",
        f"{listener}.scram-sha-512.sasl.jaas.config": f"{LOGIN}.scram.ScramLoginModule required;",
        f"{listener}.oauthbearer.sasl.jaas.config": (
            f"{LOGIN}.oauthbearer.OAuthBearerLoginModule required "
            'unsecuredLoginStringClaim_sub="broker";'
        ),
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS",  # the plain listener, through which the test sets up
    }
    logins = [f"--add-scram=SCRAM-SHA-512=[name={user},password={user}-password]" for user in USERS]
    with Broker(listeners=["SASL_SSL"], properties=properties, format_arguments=logins) as broker:
        await asyncio.gather(*(provision(broker, prefix) for prefix in ("guardrail", *CODECS)))
        yield Secured(broker, certificate)


async def provision(broker, prefix):
    """The topics and the rights that `guardrail topics` prints, and no other."""
    admin = KafkaSettings(bootstrap_servers=broker.address, topic_prefix=prefix, partitions=1)
    codes = {"topic": 2, "group": 3, "Read": 3, "Write": 4, "DescribeConfigs": 10}
    literal = allow = 3
    with closing(await connect(admin)) as connection:
        for user, operations, kind, name in rights(Settings(kafka=admin)):
            for operation in operations:
                entry = codes[kind], name, literal, f"User:{user}", "*", codes[operation], allow
                response = await connection.send(CreateAclsRequest(*entry))
                assert response.creation_responses[0][0] == 0
    await ensure_topics(admin, admin.topics)


async def stream_one(settings):
    async def chunks():
        yield TEXT

    async with GateClient(settings=settings, timeout=120) as client:
        *segments, done = [event async for event in client.stream(chunks())]
    assert "".join(segment.text for segment in segments).strip() == TEXT.split("\n")[0].strip()
    assert (done.action, done.codes[0]) == ("block", "critical_claim")
    return done.id


async def test_the_worker_and_the_client_run_with_each_codec(secured):
    async def codecs_on_disk(codec):
        own = {"topic_prefix": codec, "compression": codec}
        async with _running_worker(secured.settings("worker", **own), None):
            id = await stream_one(secured.settings("client", **own))
            operator, found = secured.settings("operator", **own).kafka, []
            while not found:
                found = await find_verdicts(operator, id, hours_ago(None), pytest.fail)
        return {secured.last_codec(f"{codec}.{topic}") for topic in ("answers", "verdicts")}

    assert await asyncio.gather(*map(codecs_on_disk, CODECS)) == [{codec} for codec in CODECS]


async def test_a_worker_logs_in_with_a_token_and_its_alert_is_forwarded(secured, webhook):
    (receiver,) = receivers_in(Settings(alerts={"webhook_url": webhook.url}))
    forwarding = asyncio.create_task(
        forward(secured.settings("alerts").kafka, hours_ago(1), receiver)
    )
    async with _running_worker(secured.with_token("token"), None):
        id = await stream_one(secured.settings("client"))
        await eventually(lambda: forwarding.done() or id in [body["id"] for body in webhook.taken])
    forwarding.cancel()
    with pytest.raises(asyncio.CancelledError):
        await forwarding


async def test_the_worker_may_not_create_a_topic_and_says_what_to_do(secured):
    settings = secured.settings("worker", create_topics=True, alerts_topic="another")
    with pytest.raises(GuardrailError, match="lacks a right on another; `guardrail topics`"):
        async with _running_worker(settings, None):
            pass


async def test_a_readers_client_cannot_read_withheld_text(secured):
    with pytest.raises(GuardrailError, match=r'"client" lacks a right on guardrail\.verdicts'):
        await find_verdicts(secured.settings("client").kafka, "a", hours_ago(None), pytest.fail)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"sasl_password": "s3cret"}, 'login of "client" was refused; check kafka.sasl_password'),
        ({"sasl_mechanism": "PLAIN"}, "PLAIN is not enabled there"),
        ({"ssl_cafile": None}, "certificate is refused .* check kafka.ssl_cafile"),
    ],
)
async def test_a_client_that_cannot_log_in_is_told_why(secured, changes, cause):
    with pytest.raises(GuardrailError, match=cause):
        await stream_one(secured.settings("client", **changes))


async def test_a_refused_token_is_named_and_not_shown(secured):
    with pytest.raises(GuardrailError, match=r"check kafka\.sasl_token_provider") as refusal:
        await stream_one(secured.with_token("bad_token"))
    assert "s3cret" not in str(refusal.value)


def test_a_worker_with_a_wrong_password_exits_with_one_line(secured):
    login = secured.settings("worker").kafka.model_dump(exclude_unset=True)
    env = variables(kafka=login | {"sasl_password": "s3cret"})
    command = [*GUARDRAIL, "worker", "--port", str(free_port())]
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert done.returncode == 2
    assert 'the login of "worker" was refused' in done.stderr.splitlines()[-1]
    assert not [word for word in ("s3cret", "Traceback") if word in done.stderr]
