"""Every error as JSON, with a status that fits its cause."""

import json
import logging

from flask import Response, g
from werkzeug.exceptions import HTTPException, ServiceUnavailable

from bpr_edge.files.page import TooLargeError
from bpr_edge.options import OptionError

RETRY_SECONDS = 1
MAX_MESSAGE_LENGTH = 1000  # Messages repeat what the client sent.
# A server that refuses a request before it has all of it passes the error to the app under this WSGI key.
EARLY_REFUSAL = "bpr_edge.refusal"

_STATUSES = ((OptionError, 400), (TooLargeError, 413), (ValueError, 422))


class ClientGone(HTTPException):
    """Nobody reads this answer. Its status is nginx's for the case, and shows in the log and the metrics."""

    code, description = 499, "the client has gone"


def busy(cause: str) -> ServiceUnavailable:
    return ServiceUnavailable(f"the server is busy: {cause}; try again shortly", retry_after=RETRY_SECONDS)


def as_json(error: Exception) -> Response:
    """The answer to a request that raised `error`."""
    if isinstance(error, MemoryError):
        error = busy("it ran out of memory")
    status = next((code for kind, code in _STATUSES if isinstance(error, kind)), 500)
    message, headers = str(error), []
    if isinstance(error, HTTPException):
        status, message, headers = error.code or 500, error.description or error.name, error.get_headers()
    elif status == 500:
        logging.getLogger("bpr_edge.web").error("a request failed", exc_info=error)
        message = "the server failed; its log has the cause"
    g.refusal = message[:MAX_MESSAGE_LENGTH]
    body = json.dumps({"error": g.refusal, "status": status}) + "\n"
    return Response(body, status, headers, content_type="application/json")
