"""Keeping an export's addresses from reaching the machine's own network."""

import functools
import ipaddress
import socket
from collections.abc import Collection
from typing import Any
from urllib.parse import urlsplit

import requests
import urllib3

from ..errors import InputError

_NAT64 = ipaddress.ip_network("64:ff9b::/96")


def is_public(address: str) -> bool:
    """Whether it is not private, loopback, link-local or reserved, even as IPv4 inside IPv6."""
    found = ipaddress.ip_address(address)
    if isinstance(found, ipaddress.IPv6Address):
        translated = ipaddress.IPv4Address(found.packed[-4:]) if found in _NAT64 else None
        found = found.ipv4_mapped or found.sixtofour or translated or found
    return found.is_global and not found.is_multicast


def _check(host: str, address: str) -> None:
    if not is_public(address):
        raise InputError(f"its host is private; to fetch from it, add --picture-host {host}")


def _checking(pool: Any) -> type:
    """A pool that looks at whom it has reached, since a name can change its answer."""

    class Connection(pool.ConnectionCls):
        def _new_conn(self) -> socket.socket:
            opened = super()._new_conn()
            try:
                _check(self.host, opened.getpeername()[0])
            except InputError:
                opened.close()
                raise
            return opened

    return type(pool.__name__, (pool,), {"ConnectionCls": Connection})


class Adapter(requests.adapters.HTTPAdapter):
    """Sends to public addresses, and to the `trusted` hosts. Every redirect passes through it."""

    def __init__(self, trusted: Collection[str]) -> None:
        super().__init__()
        pools = {"http": urllib3.HTTPConnectionPool, "https": urllib3.HTTPSConnectionPool}
        self.poolmanager.pool_classes_by_scheme = {x: _checking(its) for x, its in pools.items()}
        self._unchecked = requests.adapters.HTTPAdapter()
        self._trusted = set(map(_host_and_port, [trusted] if isinstance(trusted, str) else trusted))
        self._addresses = functools.cache(_addresses)

    def send(self, request: Any, *given: Any, **options: Any) -> requests.Response:
        """Refuses a host before anything is sent to it."""
        url = urlsplit(request.url)
        host = url.hostname or ""
        port = url.port or (443 if url.scheme == "https" else 80)
        if self._trusted & {(host, None), (host, port)}:
            return self._unchecked.send(request, *given, **options)
        for address in self._addresses(host):
            _check(host, address)
        return super().send(request, *given, **options)

    def close(self) -> None:
        """Both pools."""
        super().close()
        self._unchecked.close()


def _addresses(host: str) -> list[str]:
    try:
        return [str(found[4][0]) for found in socket.getaddrinfo(host, None)]
    except socket.gaierror:  # A proxy may know it. Otherwise the request says so.
        return []


def _host_and_port(name: str) -> tuple[str | None, int | None]:
    """Of "nas", "nas:8080", "::1" or a whole address."""
    plain = f"[{name}]" if name.count(":") > 1 and "/" not in name and "[" not in name else name
    try:
        url = urlsplit(plain if "//" in plain else f"//{plain}")
        return url.hostname, url.port
    except ValueError as error:
        raise InputError(f"--picture-host needs a host's name, not {name!r}") from error
