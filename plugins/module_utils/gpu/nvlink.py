"""Decode the status words of NVLink Xids, where one code covers both noise and dead links."""

from __future__ import annotations

from typing import NamedTuple, Sequence

# Xid 74 on Hopper: by register, the bits that NVIDIA says to ignore or to keep running with.
_HARMLESS_BITS = {0: 1 << 0 | 1 << 23 | 1 << 30, 4: 1 << 20 | 1 << 23 | 1 << 26 | 1 << 29}

_INJECTED = 0x80000000


class _Unit(NamedTuple):
    code: int
    v1: int  # the low ten bits of intrInfo, before driver R575
    v2: tuple[int, ...]  # its low seven bits, from R575
    reset: int  # errorStatus bits
    harmless: int  # these include the bits that NVIDIA leaves to an accompanying Xid 154


_UNITS = (
    _Unit(144, 0x021, (0x1,), reset=0x12, harmless=0x2D),  # SAW_MVB
    _Unit(145, 0x062, (0x3,), reset=0, harmless=_INJECTED),  # RLW_CTRL
    _Unit(145, 0x082, (0x4,), reset=0xC0, harmless=0x33F | _INJECTED),  # RLW_REMAP
    _Unit(145, 0x0A2, (0x5,), reset=0x2, harmless=0x1 | _INJECTED),  # RLW_RSPCOL
    _Unit(145, 0x0C2, (0x6,), reset=0, harmless=0xF | _INJECTED),  # RLW_RXPIPE
    _Unit(145, 0x0E2, (0x7,), reset=0x31, harmless=0xE | _INJECTED),  # RLW_SRC_TRACK
    _Unit(145, 0x102, (0x8,), reset=0x120002, harmless=0x10001 | _INJECTED),  # RLW_TAGSTATE
    _Unit(146, 0x123, (0x9,), reset=0x4, harmless=0x3 | _INJECTED),  # TLW_CTRL
    _Unit(146, 0x143, (0xA, 0xB), reset=0x4, harmless=0x3 | _INJECTED),  # TLW_RX
    _Unit(146, 0x163, (0xC, 0xD), reset=0x4, harmless=0x3 | _INJECTED),  # TLW_TX
    _Unit(147, 0x184, (0xE,), reset=0, harmless=0x1 | _INJECTED),  # TREX
    _Unit(148, 0x005, (0xF,), reset=0, harmless=_INJECTED),  # NVLPW
)

_LINK_DOWN_REASONS = {
    **dict.fromkeys((0, 1, 2, 4, 10, 15, 16, 17, 18, 21, 22, 32, 33, 34, 35, 36, 37, 42, 43), True),
    **dict.fromkeys((38, 40), False),
}
_FIRMWARE_EVENTS = {1: True, 3: False, 4: True, 5: True, 7: True}


def registers_need_reset(registers: Sequence[int]) -> bool:
    """Xid 74: true unless every bit that is set is known to be harmless."""
    return not any(registers) or any(value & ~_HARMLESS_BITS.get(place, 0) for place, value in enumerate(registers))


def status_needs_reset(code: int, info: int, status: int) -> bool | None:
    """Xid 144 to 150, from intrInfo and errorStatus. None where NVIDIA's table has no row.

    A log need not name its driver, but within one code the two layouts of intrInfo never collide.
    """
    v1, v2 = info & 0x3FF, info & 0x7F
    if code == 149:
        return _netir_needs_reset(info, status)
    if code == 150:
        return True if v2 == 0 and status in (0, 0xFFFFFFFF) else None
    promoted = (v1 == 0x0C2 and info & 0x400) or (v2 == 0x6 and info & 0x80)
    if code == 145 and promoted and status & 0x7:
        return True
    for unit in _UNITS:
        if unit.code == code and (v1 == unit.v1 or v2 in unit.v2):
            if status & unit.reset:
                return True
            if status and not status & ~unit.harmless:
                return False
    return None


def _netir_needs_reset(info: int, status: int) -> bool | None:
    v1, v2 = info & 0x3FF, info & 0x7F
    if v1 == 0x006 or v2 == 0x18:  # NETIR_INT
        return True
    if v1 == 0x1C6 or v2 == 0x11:  # NETIR_LINK_DOWN
        return _LINK_DOWN_REASONS.get(info >> 20 & 0x3F)
    if v1 == 0x226 or v2 == 0x13:  # NETIR_BER_EVENT
        return False if status <= 3 else None
    if v1 == 0x246 or v2 == 0x14:  # NETIR_MFDE_EVENT
        return _FIRMWARE_EVENTS.get(status)
    return None
