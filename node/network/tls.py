"""TLS contexts from the site file. Certificates are always verified."""

import ssl
from collections.abc import Iterable
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding

from dicom_io.errors import InputError
from node.config.site_file import Certificate, ListenerTls, PeerTls


def server_context(own: Certificate) -> ssl.SSLContext:
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    _present(context, own)
    return context


def listener_context(tls: ListenerTls, pinned_files: Iterable[Path]) -> ssl.SSLContext:
    """With a CA file every caller needs a certificate. Without one, only the pinned sources do."""
    context = server_context(tls)
    context.num_tickets = 0  # pynetdicom takes a ticket for the start of a PDU
    for path in pinned_files:
        _trust_exactly(context, path)
        context.verify_mode = ssl.CERT_OPTIONAL
    if tls.ca_file:
        _trust(context, tls.ca_file)
        _trust_exactly(context, tls.certificate_file)  # for `gumline send`
        context.verify_mode = ssl.CERT_REQUIRED
    return context


def client_context(tls: PeerTls | None) -> ssl.SSLContext:
    """A CA file takes the place of the system's authorities."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if tls and tls.ca_file:
        _trust(context, tls.ca_file)
    else:
        context.load_default_certs()
    if tls and tls.client:
        _present(context, tls.client)
    return context


def own_listener_context(tls: ListenerTls) -> ssl.SSLContext:
    """To call the node itself, which is known by its very certificate and not by a name."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    _trust_exactly(context, tls.certificate_file)
    if tls.ca_file:
        _present(context, tls)
    return context


def read_certificates(path: Path) -> list[x509.Certificate]:
    try:
        return x509.load_pem_x509_certificates(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror}): check the site file.") from error
    except (ValueError, x509.InvalidVersion) as error:
        raise InputError(f"{path} holds no certificate: give one in PEM form.") from error


def first_certificate(path: Path) -> bytes:
    """As a handshake gives it."""
    return read_certificates(path)[0].public_bytes(Encoding.DER)


def explain(error: ssl.SSLError) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        cause = error.verify_message.rstrip(".")
        return f"Its certificate is not trusted ({cause}): check the host's name and tls.ca_file."
    return (
        f"TLS failed ({error.reason or type(error).__name__}): check that both ends use it, and tls.client."
    )


def _trust(context: ssl.SSLContext, ca_file: Path) -> None:
    encoded = b"".join(each.public_bytes(Encoding.DER) for each in read_certificates(ca_file))
    context.load_verify_locations(cadata=encoded)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # it need not be a root


def _trust_exactly(context: ssl.SSLContext, certificate_file: Path) -> None:
    context.load_verify_locations(cadata=first_certificate(certificate_file))
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN


def _present(context: ssl.SSLContext, own: Certificate) -> None:
    read_certificates(own.certificate_file)
    password = own.key_password.read() if own.key_password else ""  # with None, OpenSSL would prompt
    try:
        context.load_cert_chain(own.certificate_file, own.key_file, password)
    except ssl.SSLError as error:
        raise InputError(
            f"{own.key_file} is not the PEM key of {own.certificate_file}, or key_password does not open it."
        ) from error
    except OSError as error:
        raise InputError(f"{own.key_file} cannot be read ({error.strerror}): check the site file.") from error
