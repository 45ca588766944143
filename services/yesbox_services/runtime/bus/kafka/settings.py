"""How to reach Kafka, each as a YESBOX_KAFKA_* variable."""

from typing import Any, Literal

from pydantic import Field, FilePath, SecretStr
from pydantic_settings import BaseSettings

from yesbox_services.runtime.settings import from_variables


class KafkaSettings(BaseSettings):
    model_config = from_variables("YESBOX_KAFKA_")

    # HOST:PORT, with commas between several.
    servers: str
    # Begins the name of every topic and group, so that installations can share a Kafka.
    prefix: str = Field(default="yesbox.", pattern=r"^[A-Za-z0-9.-]+$")
    # Of a new topic. No more replicas of a service than this can be busy.
    partitions: int = Field(default=12, ge=1)
    # Of a new topic; -1 takes the broker's default.
    replication: int = Field(default=-1, ge=-1)
    # How long a replica may be silent before its partitions go to the others.
    session_seconds: float = Field(default=10, ge=1)
    # How long a request may take. A first connection and a delivery may take twice as long.
    patience_seconds: float = Field(default=15, ge=1)

    security_protocol: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] = "PLAINTEXT"
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "PLAIN"
    username: str | None = None
    password: SecretStr | None = None
    ca_file: FilePath | None = None
    certificate_file: FilePath | None = None
    key_file: FilePath | None = None

    @property
    def patience_ms(self) -> int:
        return int(1000 * self.patience_seconds)

    def client_options(self) -> dict[str, Any]:
        """What the producer, the consumers and the admin client have in common."""
        return {
            "bootstrap_servers": self.servers.split(","),
            "client_id": "yesbox",
            "request_timeout_ms": self.patience_ms,
            "bootstrap_timeout_ms": 2 * self.patience_ms,
            "reconnect_backoff_max_ms": 1000,
            "security_protocol": self.security_protocol,
            "sasl_mechanism": self.sasl_mechanism,
            "sasl_plain_username": self.username,
            "sasl_plain_password": self.password and self.password.get_secret_value(),
            "ssl_cafile": self.ca_file,
            "ssl_certfile": self.certificate_file,
            "ssl_keyfile": self.key_file,
        }
