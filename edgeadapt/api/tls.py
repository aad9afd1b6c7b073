"""The HTTPS listener's certificate: the user's own, or a self-signed one made on this machine."""

import re
import socket
import ssl
import subprocess
from asyncio.sslproto import SSLProtocol
from pathlib import Path

from edgeadapt.daemon.http_settings import HttpsSettings
from edgeadapt.errors import EdgeAdaptError
from edgeadapt.formats.atomic import replacing

CERTIFICATE_NAME = "https.pem"
LIFE_DAYS = 825  # The longest that iOS accepts.
RENEW_WITHIN_S = 30 * 24 * 3600
READ_BUFFER_BYTES = 32_768


def tls_context(https: HttpsSettings, state_dir: Path) -> ssl.SSLContext:
    certificate = https.certificate or _self_signed(state_dir / CERTIFICATE_NAME)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        # With no password at all, OpenSSL would wait at the terminal for an encrypted key's.
        context.load_cert_chain(certificate, https.key, password="")
    except OSError as error:
        raise EdgeAdaptError(
            f"Cannot use the certificate {certificate} with the key {https.key or 'inside it'}: "
            f"{error.strerror}. Both must be readable PEM files that belong together, and the "
            "key must have no password. Leave both out of `http.https` to have them made."
        ) from None
    # asyncio gives each TLS connection 256 kB to read into, which 200 of them cannot afford.
    SSLProtocol.max_size = READ_BUFFER_BYTES
    return context


def name_on_network() -> str:
    """The name that mDNS gives this machine, which holds when its address changes."""
    return f"{socket.gethostname().partition('.')[0].lower()}.local"


def _self_signed(path: Path) -> Path:
    """Kept between starts, since a phone asks about each new certificate."""
    if _openssl("x509", "-noout", "-checkend", RENEW_WITHIN_S, "-in", path).returncode == 0:
        return path
    names = ["localhost", *re.findall(r"^[a-z0-9.-]+$", name_on_network())]
    made = _openssl(
        *("req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"),
        *("-days", LIFE_DAYS, "-subj", "/CN=edgeadapt", "-keyout", "-"),
        *("-addext", f"subjectAltName=IP:127.0.0.1,DNS:{',DNS:'.join(names)}"),
        *("-addext", "extendedKeyUsage=serverAuth"),
        # A phone that is told to trust it must not thereby trust it for other sites.
        *("-addext", "basicConstraints=critical,CA:FALSE"),
    )
    if made.returncode:
        raise EdgeAdaptError(
            f"openssl could not make a certificate: {made.stderr.strip()}. "
            "Give your own, as `certificate` and `key` in `http.https`."
        )
    with replacing(path) as draft:
        draft.chmod(0o600)
        draft.write_text(made.stdout)
    return path


def _openssl(*arguments: object) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(["openssl", *map(str, arguments)], capture_output=True, text=True)
    except FileNotFoundError:
        raise EdgeAdaptError(
            "Making a certificate needs openssl. Run `sudo apt install openssl`, or give your "
            "own, as `certificate` and `key` in `http.https`."
        ) from None
