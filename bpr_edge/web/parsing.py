"""The options and files of a request, whether it is a multipart form or a bare image."""

import difflib
import os
import shutil
from collections.abc import Collection, Iterable
from contextlib import ExitStack
from tempfile import SpooledTemporaryFile
from typing import IO, Any, BinaryIO, NamedTuple, cast

from flask import Request
from werkzeug.exceptions import RequestEntityTooLarge
from werkzeug.formparser import FormDataParser

from bpr_edge.files.kinds import HEAD_BYTES
from bpr_edge.options import OptionError, Options

from .settings import MEGA

IMAGE_FIELD = "file"
IN_MEMORY_BYTES = 2 * MEGA  # A larger upload waits in a nameless temporary file.
MAX_PARTS = 64
MAX_TEXT_BYTES = 500_000
MAX_NAME_LENGTH = 100


class Upload(NamedTuple):
    name: str  # For messages.
    stream: BinaryIO

    def head(self) -> bytes:
        head = self.stream.read(HEAD_BYTES)
        self.stream.seek(0)
        return head

    def length(self) -> int:
        length = self.stream.seek(0, os.SEEK_END)
        self.stream.seek(0)
        return length


class Fields(NamedTuple):
    """A request's options by group, and its files by field."""

    options: dict[type[Options], Any]
    files: dict[str, Upload]


def read_fields(
    request: Request, groups: Iterable[type[Options]], file_fields: Collection[str], cleanup: ExitStack
) -> Fields:
    """Check everything that a request holds. Its temporary files last as long as `cleanup`."""

    def spool(*_: Any, **__: Any) -> IO[bytes]:
        return cleanup.enter_context(SpooledTemporaryFile(IN_MEMORY_BYTES))

    texts = list(request.args.items(multi=True))
    if request.mimetype == "multipart/form-data":
        parser = FormDataParser(spool, MAX_TEXT_BYTES, silent=False, max_form_parts=MAX_PARTS)
        form, files = _read_form(request, parser)
        # Browsers send a file box that was left alone as an empty field.
        texts += [(field, text) for field, text in form if text or field not in file_fields]
    else:
        # Any other type is the image itself: curl calls every body a URL-encoded form.
        shutil.copyfileobj(request.stream, body := spool(), IN_MEMORY_BYTES)
        files = [(IMAGE_FIELD, Upload("image", cast(BinaryIO, body)))]
    _check_names([*texts, *files], texts=dict(texts), groups=groups, file_fields=file_fields)
    options = {
        group: group.checked(**{name: text for name, text in texts if name in group.model_fields})
        for group in groups
    }
    for _, upload in files:
        upload.stream.seek(0)
    return Fields(options, dict(files))


def _read_form(
    request: Request, parser: FormDataParser
) -> tuple[list[tuple[str, str]], list[tuple[str, Upload]]]:
    try:
        _, form, parts = parser.parse(
            request.stream, request.mimetype, request.content_length, request.mimetype_params
        )
    except RequestEntityTooLarge:
        if request.stream.tell() >= (request.max_content_length or 0):
            raise
        raise OptionError(
            f"the form has over {MAX_PARTS} fields or {MAX_TEXT_BYTES:,} bytes of text; "
            "send the image as a file, as with curl -F file=@scan.png"
        ) from None
    except ValueError as error:
        raise OptionError(f"the multipart form is cut off or malformed ({error}); send it again") from None
    files = [
        (field, Upload((part.filename or field)[-MAX_NAME_LENGTH:], cast(BinaryIO, part.stream)))
        for field, part in parts.items(multi=True)
        if part.filename or part.stream.read(1)
    ]
    return list(form.items(multi=True)), files


def _check_names(
    given: list[tuple[str, Any]],
    texts: Collection[str],
    groups: Iterable[type[Options]],
    file_fields: Collection[str],
) -> None:
    options = [name for group in groups for name in group.model_fields]
    seen = set()
    for name, _ in given:
        if name in seen:
            raise OptionError(f"{name}: given twice; send one")
        seen.add(name)
        if name in texts and name in file_fields and name not in options:
            raise OptionError(f"{name}: this must be an uploaded file, as with curl -F {name}=@scan.png")
        kind, known = ("option", options) if name in texts else ("file field", list(file_fields))
        if name not in known:
            close = difflib.get_close_matches(str(name)[:MAX_NAME_LENGTH].lower(), known, 1)
            way_out = f"did you mean {close[0]!r}?" if close else f"use {', '.join(known)}"
            raise OptionError(f"unknown {kind} {str(name)[:MAX_NAME_LENGTH]!r}; {way_out}")
    if IMAGE_FIELD not in seen:
        raise OptionError(f"no image was sent; put it in the form field {IMAGE_FIELD!r}, or in the body")
