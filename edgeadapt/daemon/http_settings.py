"""The `http:` key of the config."""

import ipaddress
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, Field, SecretStr, ValidationInfo, model_validator

from edgeadapt.errors import EdgeAdaptError
from edgeadapt.formats.settings import Settings
from edgeadapt.formats.text import open_text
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


class HttpSettings(Settings):
    host: str = "127.0.0.1"
    port: int = Field(default=DEFAULT_PORT, ge=0, le=65535)
    token: SecretStr | None = None
    token_file: ConfigPath | None = None
    allowed_origins: tuple[Origin, ...] = ()

    @model_validator(mode="after")
    def _network_needs_a_token(self) -> Self:
        if self.token is not None and self.token_file is not None:
            raise ValueError("give token or token_file, not both")
        if not is_loopback(self.host) and self.token is None and self.token_file is None:
            raise ValueError(
                f"listening on {self.host} lets other machines in, so it needs `token` or "
                "`token_file`; make one with `openssl rand -hex 16`"
            )
        return self

    def read_token(self) -> str | None:
        if self.token_file is not None:
            with open_text(self.token_file) as file:
                token = file.read(1000).strip("\ufeff \t\r\n")
        elif self.token is not None:
            token = self.token.get_secret_value()
        else:
            return None
        # These characters pass unchanged through a header, a query and a cookie.
        is_plain = token.isascii() and all(char.isalnum() or char in "-_.~" for char in token)
        if len(token) < MIN_TOKEN_CHARS or not is_plain:
            raise EdgeAdaptError(
                f"http.token must be at least {MIN_TOKEN_CHARS} letters, digits or -_.~ "
                "characters. Make one with `openssl rand -hex 16`."
            )
        return token


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
