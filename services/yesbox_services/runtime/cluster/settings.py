"""What an operator sets for a replica, each as a YESBOX_* variable. No secret has a default."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field, FilePath, SecretStr, ValidationInfo, field_validator
from pydantic_settings import BaseSettings

from yesbox_services.runtime.server import Listener
from yesbox_services.runtime.settings import Settings, from_variables


def host_and_port(address: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    if not host or not port.isdecimal() or int(port) > 65535:
        raise ValueError("write it as HOST:PORT")
    return host, int(port)


def _checked_address(address: str) -> str:
    host_and_port(address)
    return address


Address = Annotated[str, AfterValidator(_checked_address)]
Secret = Annotated[SecretStr, Field(min_length=32)]


class ReplicaSettings(Settings):
    """For every replica, the review page's too."""

    listen: Address = "127.0.0.1:50051"
    tls_certificate: FilePath | None = None
    tls_key: FilePath | None = Field(default=None, validate_default=True)
    # Serves /healthz, /readyz and /metrics.
    operations_listen: Address = "127.0.0.1:9090"
    # What Prometheus shows. Without one, nobody may read /metrics.
    metrics_token: Secret | None = None

    # One HOST:PORT that routes to all services, or "catalog=HOST:PORT,oracle=HOST:PORT,...".
    peers: str
    # "false", "true", or the PEM file of a private authority.
    peer_tls: bool | FilePath = Field(default=True, union_mode="left_to_right")

    @field_validator("tls_key")
    @classmethod
    def _comes_with_its_certificate(cls, key: object, info: ValidationInfo) -> object:
        if (key is None) != (info.data.get("tls_certificate") is None):
            raise ValueError("set both it and YESBOX_TLS_CERTIFICATE, or neither")
        return key

    @property
    def listener(self) -> Listener:
        return Listener(*host_and_port(self.listen), self.tls_certificate, self.tls_key)

    @property
    def peer_addresses(self) -> str | dict[str, str]:
        if "=" not in self.peers:
            return self.peers
        pairs = (pair.strip().partition("=") for pair in self.peers.split(","))
        return {name: address for name, _, address in pairs}


class ServiceSettings(ReplicaSettings):
    # What the services show one another. It may do everything, and makes the first named token.
    root_token: Secret


class DatabaseSettings(BaseSettings):
    model_config = from_variables("YESBOX_DATABASE_")

    url: SecretStr
    # For each service in each replica.
    connections: int = Field(default=10, ge=2)

    @field_validator("url")
    @classmethod
    def _is_postgresql(cls, url: SecretStr) -> SecretStr:
        if not url.get_secret_value().startswith(("postgresql://", "postgres://")):
            raise ValueError("write it as postgresql://USER:PASSWORD@HOST:PORT/DATABASE")
        # The rest of such a password would be taken for the host, which errors name.
        if re.search("@[^?=]*@", url.get_secret_value()):
            raise ValueError("write an @ in the user or the password as %40")
        return url


class S3Settings(BaseSettings):
    model_config = from_variables("YESBOX_S3_")

    # Such as http://minio:9000 or https://s3.eu-west-1.amazonaws.com.
    endpoint: str
    bucket: str = Field(default="yesbox", pattern=r"^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$")
    access_key: str
    secret_key: SecretStr
    region: str | None = None
    ca_file: FilePath | None = None
