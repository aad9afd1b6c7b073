"""The `http:` key of the config."""

import ipaddress
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    SecretStr,
    ValidationInfo,
    field_validator,
    model_validator,
)

from edgeadapt.errors import EdgeAdaptError
from edgeadapt.formats.settings import Settings
from edgeadapt.messages import DEFAULT_PORT

MIN_TOKEN_CHARS = 16


def _beside_config(path: Path, info: ValidationInfo) -> Path:
    return (info.context or {}).get("folder", Path()) / path.expanduser()


ConfigPath = Annotated[Path, AfterValidator(_beside_config)]
Origin = Annotated[
    str,
    Field(pattern=r"^(?i:https?)://[A-Za-z0-9.:\[\]_-]+/?$"),
    AfterValidator(lambda origin: origin.rstrip("/").lower()),
]


class HttpsSettings(Settings):
    """A second listener, for phones: browsers give their motion only to a secure page."""

    host: str = "0.0.0.0"
    port: int = Field(default=DEFAULT_PORT + 1, ge=0, le=65535)
    certificate: ConfigPath | None = None
    key: ConfigPath | None = None

    @model_validator(mode="after")
    def _key_needs_a_certificate(self) -> Self:
        if self.key and not self.certificate:
            raise ValueError("give the key's `certificate` too, or neither to have one made")
        return self


class HttpSettings(Settings):
    host: str = "127.0.0.1"
    port: int = Field(default=DEFAULT_PORT, ge=0, le=65535)
    token: SecretStr | None = None
    token_file: ConfigPath | None = None
    read_only_token: SecretStr | None = None
    read_only_token_file: ConfigPath | None = None
    allowed_origins: tuple[Origin, ...] = ()
    https: HttpsSettings | None = None

    @field_validator("https", mode="before")
    @classmethod
    def _switched_on_or_off(cls, given: object) -> object:
        return ({} if given else None) if isinstance(given, bool) else given

    @model_validator(mode="after")
    def _network_needs_a_token(self) -> Self:
        for name in ("token", "read_only_token"):
            if getattr(self, name) is not None and getattr(self, f"{name}_file") is not None:
                raise ValueError(f"give {name} or {name}_file, not both")
        if not is_loopback(self.host) and self.token is None and self.token_file is None:
            raise ValueError(
                f"listening on {self.host} lets other machines in, so it needs `token` or "
                "`token_file`; make one with `openssl rand -hex 16`"
            )
        return self

    def read_token(self, name: Literal["token", "read_only_token"] = "token") -> str | None:
        if (path := getattr(self, f"{name}_file")) is not None:
            token = _first_characters(path).strip()
        elif (secret := getattr(self, name)) is not None:
            token = secret.get_secret_value()
        else:
            return None
        # These characters pass unchanged through a header, a query and a cookie.
        is_plain = token.isascii() and all(char.isalnum() or char in "-_.~" for char in token)
        if len(token) < MIN_TOKEN_CHARS or not is_plain:
            raise EdgeAdaptError(
                f"http.{name} must be at least {MIN_TOKEN_CHARS} letters, digits or -_.~ "
                "characters. Make one with `openssl rand -hex 16`."
            )
        if name != "token" and token == self.read_token():
            raise EdgeAdaptError(f"http.{name} is the same as http.token. Make another.")
        return token


def _first_characters(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            return file.read(1000)
    except OSError as error:
        raise EdgeAdaptError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except UnicodeError:
        raise EdgeAdaptError(f"{path} is not UTF-8 text. Save the token as UTF-8.") from None


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
