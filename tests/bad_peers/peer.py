"""A peer that sends whatever a test wants. It calls libzmq, and shares no code with Ratchet's transport."""

import ctypes
import ctypes.util
import itertools

from processes import wait_for

DEALER, ROUTER = 5, 6
DONTWAIT, SNDMORE = 1, 2
LINGER, LAST_ENDPOINT = 17, 32
CURVE_SERVER, CURVE_PUBLICKEY, CURVE_SECRETKEY, CURVE_SERVERKEY = 47, 48, 49, 50
PAIR, EVENT_DISCONNECTED = 0, 0x200

_zmq = ctypes.CDLL(ctypes.util.find_library("zmq"))
_zmq.zmq_ctx_new.restype = _zmq.zmq_socket.restype = ctypes.c_void_p
_context = ctypes.c_void_p(_zmq.zmq_ctx_new())
_monitors = itertools.count()


def key_pair():
    """The public key, then the secret one."""
    keys = ctypes.create_string_buffer(41), ctypes.create_string_buffer(41)
    _zmq.zmq_curve_keypair(*keys)
    return tuple(key.value.decode() for key in keys)


class Socket:
    def __init__(self, case, kind, options):
        self.case = case
        self.handle = ctypes.c_void_p(_zmq.zmq_socket(_context, kind))
        case.addCleanup(self.close)
        for option, value in ({LINGER: 0} | options).items():
            value = value.encode() if isinstance(value, str) else bytes(ctypes.c_int(value))
            assert _zmq.zmq_setsockopt(self.handle, option, value, ctypes.c_size_t(len(value))) == 0

    def close(self):
        _zmq.zmq_close(self.handle)
        self.handle = None

    def connect(self, endpoint):
        assert _zmq.zmq_connect(self.handle, endpoint.encode()) == 0
        return self

    def bind_to_loopback(self):
        assert _zmq.zmq_bind(self.handle, b"tcp://127.0.0.1:*") == 0
        endpoint = ctypes.create_string_buffer(100)
        _zmq.zmq_getsockopt(self.handle, LAST_ENDPOINT, endpoint, ctypes.byref(ctypes.c_size_t(100)))
        return endpoint.value.decode()

    def disconnections(self):
        """A socket that gets a message whenever the other side hangs up."""
        endpoint = f"inproc://monitor-{next(_monitors)}"
        assert _zmq.zmq_socket_monitor(self.handle, endpoint.encode(), EVENT_DISCONNECTED) == 0
        monitor = Socket(self.case, PAIR, {}).connect(endpoint)
        self.case.addCleanup(_zmq.zmq_socket_monitor, self.handle, None, 0)
        return monitor

    def send(self, *parts):
        for left, part in zip(range(len(parts), 0, -1), parts):
            _zmq.zmq_send(
                self.handle, part, ctypes.c_size_t(len(part)), DONTWAIT | (SNDMORE if left > 1 else 0)
            )

    def poll(self):
        """The next part that is not empty, if one has come."""
        buffer = ctypes.create_string_buffer(1 << 16)
        while (size := _zmq.zmq_recv(self.handle, buffer, ctypes.c_size_t(len(buffer)), DONTWAIT)) == 0:
            pass
        return buffer.raw[:size] if size > 0 else None

    def receive(self):
        return wait_for(self.poll, "a message")


class Fixed(int):
    """Protobuf's fixed64."""


def _varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def encode(message):
    """Protobuf, from a dict by the field numbers in wire.proto. A list is a repeated field."""
    out = b""
    for field, values in message.items():
        for value in values if isinstance(values, list) else [values]:
            if isinstance(value, Fixed):
                out += _varint(field << 3 | 1) + value.to_bytes(8, "little")
            elif isinstance(value, int):
                out += _varint(field << 3) + _varint(value)
            else:
                body = encode(value) if isinstance(value, dict) else value
                out += _varint(field << 3 | 2) + _varint(len(body)) + body
    return out


def decode(data):
    """One level: a list of values for each field."""
    rest = iter(data)

    def varint(byte):
        return byte if byte < 128 else byte & 127 | varint(next(rest)) << 7

    def take(count):
        return bytes(next(rest) for _ in range(count))

    readers = {
        0: lambda: varint(next(rest)),
        1: lambda: Fixed.from_bytes(take(8), "little"),
        2: lambda: take(varint(next(rest))),
    }
    fields = {}
    for key in map(varint, rest):
        fields.setdefault(key >> 3, []).append(readers[key & 7]())
    return fields
