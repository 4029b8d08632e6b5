"""Who is asking, and what they may do. docs/deploying.md has it as a table."""

import dataclasses
import ipaddress
import math
import secrets
import time

import cachetools
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import Scope

from jaxnor.data_pipeline.errors import InputError

RATE = 300  # What a stranger may spend in a minute. A request costs 1,
SLOW_COST = 10  # one for the slow queue this,
PICTURE_COST = 0.1  # and an item's picture this.
WINDOW_SECONDS = 60
MOST_STRANGERS = 100_000  # Whose spending is remembered, in memory alone.
_OF_PROXIES = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip", "via")


def check_token(token: str | None) -> None:
    """Refuses what an unset shell variable leaves, and a token that no header can carry."""
    if token is not None and (not token or token != token.strip()):
        raise InputError(
            "the token (--token or JAXNOR_TOKEN) is empty, or has spaces around it. "
            "To serve without a token, set neither"
        )


def is_loopback(host: str) -> bool:
    """Whether a name or an address means this machine alone."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


@dataclasses.dataclass
class Allowance:
    """What is left to one address until the time `ends`."""

    left: float
    ends: float

    def spend(self, cost: float) -> None:
        """Or refuses the request."""
        if cost > self.left:
            wait = str(max(1, math.ceil(self.ends - time.monotonic())))
            raise HTTPException(429, "too many requests from this address", {"Retry-After": wait})
        self.left -= cost


@dataclasses.dataclass
class Visitor:
    """One request's sender. Only a stranger, on a public server, has an `allowance`."""

    is_owner: bool
    may_monitor: bool
    allowance: Allowance | None = None
    is_slow: bool = False

    @property
    def is_stranger(self) -> bool:
        """Whether the public's limits apply."""
        return self.allowance is not None

    def slow_down(self) -> None:
        """Marks the request as one for the slow queue."""
        if self.allowance and not self.is_slow:
            self.allowance.spend(SLOW_COST - 1)
        self.is_slow = True


class Policy:
    """With `trusts_local` and no token, whoever sits at this machine counts as the owner."""

    def __init__(
        self,
        token: str | None,
        *,
        public: bool = False,
        rate: int = RATE,
        trusts_local: bool = False,
    ) -> None:
        check_token(token)
        self.token = token
        self.public = public
        self._rate = rate
        self._trusts_local = trusts_local and not public
        self._allowances = cachetools.TTLCache[str, Allowance](MOST_STRANGERS, WINDOW_SECONDS)

    def visitor(self, scope: Scope) -> Visitor | None:
        """None for one who may not even read."""
        headers = Headers(scope=scope)
        scheme, _, given = headers.get("authorization", "").partition(" ")
        if self.token and scheme.lower() == "bearer":
            is_right = secrets.compare_digest(given.encode("latin-1"), self.token.encode())
            return Visitor(is_owner=True, may_monitor=True) if is_right else None
        is_local = not self.token and _is_local(scope)
        if self.public:
            return Visitor(is_owner=False, may_monitor=is_local, allowance=self._allowance(scope))
        if self.token:
            return None
        return Visitor(is_owner=is_local and self._trusts_local, may_monitor=True)

    def _allowance(self, scope: Scope) -> Allowance:
        key = _network(scope)
        if (allowance := self._allowances.get(key)) is None:
            allowance = Allowance(self._rate, time.monotonic() + WINDOW_SECONDS)
            self._allowances[key] = allowance
        return allowance


def _client(scope: Scope) -> str:
    return (scope.get("client") or ("",))[0]


def _network(scope: Scope) -> str:
    """A client's address. With IPv6, one subscriber has a whole /64."""
    try:
        address = ipaddress.IPv6Address(_client(scope))
    except ValueError:
        return _client(scope)
    return str(address.ipv4_mapped or int(address) >> 64)


def _is_local(scope: Scope) -> bool:
    """From this machine, to it by name, and not passed on by a proxy that says so."""
    request = Request(scope)
    is_direct = not any(name in request.headers for name in _OF_PROXIES)
    return is_direct and is_loopback(_client(scope)) and is_loopback(request.url.hostname or "")
