"""The Flask application: routes, access and headers."""

import hmac
import re
from contextlib import ExitStack
from functools import partial
from importlib.metadata import version
from typing import Any

from flask import Flask, Response, request
from werkzeug.datastructures import WWWAuthenticate
from werkzeug.exceptions import RequestEntityTooLarge, Unauthorized

from bpr_edge.options import OptionError, ServiceOptions, takes_options
from bpr_edge.recognition.model import built_in_names
from bpr_edge.web.serving.admission import Admission
from bpr_edge.web.serving.monitoring import monitor
from bpr_edge.web.serving.server import Capacity

from .call import Call
from .costs import memory_needed
from .endpoints import ENDPOINTS, Endpoint
from .models import Models
from .openapi import describe
from .pages import pages
from .parsing import read_fields
from .refusals import EARLY_REFUSAL, ClientGone, as_json
from .settings import MEGA, from_environment, listed
from .warming import Warmer, warm

PREPARING = "The server is compiling for this machine, once. The first use of each feature waits for that."
EXPOSED_HEADERS = ["Content-Disposition", "Retry-After", "Server-Timing", "X-Bands", "X-Pages", "X-Warnings"]
# Reports and Swagger UI have inline styles. No inline script runs, so an upload's name cannot become one.
CONTENT_POLICY = (
    "default-src 'self'; img-src 'self' blob: data:; style-src 'self' 'unsafe-inline'; "
    "base-uri 'none'; frame-ancestors 'none'"
)
_ENVIRONMENT: Any = ...  # Not None, which is a value: ``token=None`` overrides the variable.


@takes_options
def create_app(
    *,
    models: str | None = _ENVIRONMENT,
    token: str | None = _ENVIRONMENT,
    cors: str | None = _ENVIRONMENT,
    max_megabytes: float = _ENVIRONMENT,
    max_megapixels: float = _ENVIRONMENT,
    max_memory: float | None = _ENVIRONMENT,
    workers: int | None = _ENVIRONMENT,
    queue: int = _ENVIRONMENT,
    queue_seconds: float = _ENVIRONMENT,
) -> Flask:
    """Build the service, with its models loaded and its kernels warm.

    `ServiceOptions` describes the settings. One that is left out comes from its ``BPR_EDGE_*`` environment
    variable, or else has its default.

    Examples
    --------
    >>> create_app().test_client().post("/detect", data=b"P2 2 1 255 0 9 ").mimetype
    'image/png'
    """
    given = {name: value for name, value in locals().items() if value is not _ENVIRONMENT}
    service = Service(from_environment(ServiceOptions, **given))
    warm(service.models)
    return app_for(service)


def app_for(service: "Service") -> Flask:
    app = Flask(__name__)
    app.extensions["bpr_edge"] = service
    # Werkzeug refuses a body of unknown length on reaching its limit, not on passing it.
    app.config["MAX_CONTENT_LENGTH"] = service.max_bytes + 1
    app.json.sort_keys = False  # type: ignore[attr-defined]
    monitor(app, service.admission)
    app.before_request(service.guard)
    app.after_request(_add_safety_headers)
    app.register_error_handler(Exception, as_json)
    app.register_error_handler(RequestEntityTooLarge, lambda _: as_json(service.too_many_bytes()))
    if origins := listed(service.options.cors):
        app.after_request(partial(_allow_origins, {origin.rstrip("/").lower() for origin in origins}))

    for path, endpoint in ENDPOINTS.items():
        app.add_url_rule(path, path, partial(service.answer, endpoint), methods=["POST"])
    health = {"status": "ok", "version": version("bpr-edge")}
    app.add_url_rule(
        "/health", "health", lambda: health | ({"preparing": PREPARING} if service.warmer.is_at_work else {})
    )
    app.add_url_rule("/models", "models", service.list_models)
    app.add_url_rule("/openapi.json", "openapi", lambda: describe(service.options))
    app.register_blueprint(pages)
    return app


class Service:
    """What all requests share."""

    def __init__(self, options: ServiceOptions) -> None:
        self.options = options
        self.token = options.token and options.token.strip()  # Files of secrets end with a newline.
        if self.token is not None and not re.fullmatch("[!-~]+", self.token):
            raise OptionError("token: it must be ASCII with no spaces, and not empty; for none, leave it out")
        self.max_bytes = int(options.max_megabytes * MEGA)
        self.models = Models(options.models)
        self.admission = Admission(options, lambda: self.warmer.is_at_work)
        self.warmer: Warmer = Warmer(self.models, lambda: self.admission.admitted)
        arriving_bytes = max(self.admission.upload_budget, self.max_bytes)
        self.capacity = Capacity(self.admission.places, self.max_bytes, arriving_bytes)

    def guard(self) -> None:
        if refusal := request.environ.pop(EARLY_REFUSAL, None):
            raise refusal
        # A browser sends no token when it asks whether another origin may call.
        guarded = request.endpoint in (*ENDPOINTS, "models", "metrics") and request.method != "OPTIONS"
        if self.token and guarded:
            scheme, _, token = request.headers.get("Authorization", "").partition(" ")
            matches = hmac.compare_digest(token.strip().encode(), self.token.encode())
            if scheme.lower() != "bearer" or not matches:
                raise Unauthorized(
                    "the token is missing or wrong; send the header 'Authorization: Bearer TOKEN'",
                    www_authenticate=WWWAuthenticate("bearer"),
                )

    def answer(self, endpoint: Endpoint) -> Response:
        length = request.content_length
        if length and length > self.max_bytes:
            raise RequestEntityTooLarge
        has_gone = request.environ.get("waitress.client_disconnected", lambda: False)

        def go_on() -> None:
            if has_gone():
                raise ClientGone

        with self.admission.place(self.max_bytes if length is None else length), ExitStack() as cleanup:
            fields = read_fields(request, endpoint.groups, endpoint.files, cleanup)
            call = Call(fields, self.models, self.options.max_megapixels, cleanup, go_on)
            reply = self.admission.run(partial(endpoint.answer, call), memory_needed(call), go_on)
        headers = {
            "Content-Disposition": f"inline; filename={endpoint.answer.__name__}.{reply.extension}",
            "Cache-Control": "no-store",
        }
        return Response(reply.data, headers={**headers, **reply.headers}, mimetype=reply.media_type)

    def list_models(self) -> dict[str, Any]:
        return {
            "models": [
                {"name": name, "description": model.description, "built_in": name in built_in_names()}
                for name, model in self.models.items()
            ]
        }

    def too_many_bytes(self) -> RequestEntityTooLarge:
        return RequestEntityTooLarge(
            f"too large: the request is over this server's limit of {self.options.max_megabytes:g} MB; "
            "send a smaller file or raise --max-megabytes"
        )


def _allow_origins(origins: set[str], response: Response) -> Response:
    """CORS, for the origins that are listed and without cookies."""
    response.vary.add("Origin")
    if request.origin and origins & {"*", request.origin.lower()}:
        response.access_control_allow_origin = request.origin
        response.headers["Access-Control-Expose-Headers"] = ", ".join(EXPOSED_HEADERS)
        if request.method == "OPTIONS":
            response.access_control_allow_methods = response.allow
            response.access_control_allow_headers = request.access_control_request_headers
    return response


def _add_safety_headers(response: Response) -> Response:
    response.headers["Content-Security-Policy"] = CONTENT_POLICY
    response.headers["X-Content-Type-Options"] = "nosniff"
    return response
