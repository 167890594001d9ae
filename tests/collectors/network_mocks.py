"""A temporary certificate authority (CA) and a loopback proxy."""

import select
import socket
import socketserver
import ssl
import threading
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

HOST = "api.provider.test"
NO_RESPONSE = object()


class CertificateAuthority(NamedTuple):
    certificate_path: str
    # Holds a certificate for `HOST` and 127.0.0.1, signed by this CA.
    server_context: ssl.SSLContext


def create_certificate_authority(directory):
    ca_name = directory.name
    private_keys = {name: ec.generate_private_key(ec.SECP256R1()) for name in (ca_name, HOST)}
    ca_key = private_keys[ca_name]
    now = datetime.now(UTC)

    def sign_certificate(name, *extensions):
        builder = x509.CertificateBuilder(
            issuer_name=x509.Name.from_rfc4514_string(f"CN={ca_name}"),
            subject_name=x509.Name.from_rfc4514_string(f"CN={name}"),
            public_key=private_keys[name].public_key(),
            serial_number=x509.random_serial_number(),
            not_valid_before=now - timedelta(days=1),
            not_valid_after=now + timedelta(days=1),
        )
        for extension in extensions:
            builder = builder.add_extension(extension, isinstance(extension, x509.BasicConstraints))
        return builder.sign(ca_key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)

    ca_path = directory / "ca.pem"
    key_usage = x509.KeyUsage(*[False] * 5, True, *[False] * 3)  # Only key_cert_sign.
    subject_id = x509.SubjectKeyIdentifier.from_public_key(ca_key.public_key())
    constraints = x509.BasicConstraints(ca=True, path_length=0)
    ca_path.write_bytes(sign_certificate(ca_name, constraints, key_usage, subject_id))

    server_path = directory / "server.pem"
    alternative_names = x509.SubjectAlternativeName(
        [x509.DNSName(HOST), x509.IPAddress(ip_address("127.0.0.1"))]
    )
    authority_id = x509.AuthorityKeyIdentifier.from_issuer_public_key(ca_key.public_key())
    server_key = private_keys[HOST].private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    server_path.write_bytes(sign_certificate(HOST, alternative_names, authority_id) + server_key)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(server_path)
    return CertificateAuthority(str(ca_path), context)


class Proxy(socketserver.ThreadingTCPServer):
    """Forwards every request to `target_port` on loopback, regardless of the requested host."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, target_port):
        super().__init__(("127.0.0.1", 0), _ProxyHandler)
        self.target_port = target_port
        self.ssl_context = None
        # If set, nothing is forwarded: b"" closes the connection and `NO_RESPONSE` leaves it idle.
        self.response_override = None
        # The request line and headers of each connection.
        self.request_heads = []
        self.address = f"127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _ProxyHandler(socketserver.BaseRequestHandler):
    def handle(self):
        proxy = self.server
        with suppress(OSError), self._wrap_client_socket() as client:
            request_head = client.recv(65_536)
            proxy.request_heads.append(request_head.decode("latin-1"))
            if proxy.response_override is NO_RESPONSE:
                client.recv(1)
            elif proxy.response_override is not None:
                client.sendall(proxy.response_override)
            else:
                self._forward_traffic(client, request_head)

    def _wrap_client_socket(self):
        context = self.server.ssl_context
        return context.wrap_socket(self.request, server_side=True) if context else self.request

    def _forward_traffic(self, client, request_head):
        with socket.create_connection(("127.0.0.1", self.server.target_port)) as target:
            if request_head.startswith(b"CONNECT"):
                client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            else:
                target.sendall(request_head)
            peers = {client: target, target: client}
            while True:
                source = select.select(peers, [], [])[0][0]
                data = source.recv(65_536)
                if not data:
                    return
                peers[source].sendall(data)
