"""What reading and writing PNG have in common."""

from isal.isal_zlib import crc32

SIGNATURE = b"\x89PNG\r\n\x1a\n"


def png_chunk(name: bytes, body: bytes) -> bytes:
    return b"".join([len(body).to_bytes(4), name, body, crc32(body, crc32(name)).to_bytes(4)])
