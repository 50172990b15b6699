"""``bpr-edge serve``."""

import logging
import signal
import sys

import click

from bpr_edge.options import ServerOptions, ServiceOptions

from .compiling import leave_now
from .flags import with_options


@click.command()
@with_options(server=ServerOptions, service=ServiceOptions)
def serve(server: ServerOptions, service: ServiceOptions) -> None:
    """Run the HTTP service, with its page at / and its API at /docs.

    Each flag can also be an environment variable: BPR_EDGE_MAX_MEGAPIXELS for --max-megapixels.
    """
    from bpr_edge.web.serving.heap import share_one_heap
    from bpr_edge.web.serving.server import check_address, run
    from bpr_edge.web.settings import from_environment

    server = from_environment(ServerOptions, **server.model_dump(exclude_unset=True))
    check_address(server)
    share_one_heap()
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%Y-%m-%dT%H:%M:%S%z")
    log = logging.getLogger("bpr_edge.web")
    log.setLevel(logging.INFO)
    log.info("starting")
    signal.signal(signal.SIGTERM, lambda *_: leave_now(0))  # Until it listens, there is nothing to finish.

    from bpr_edge.web.app import Service, app_for

    offered = Service(from_environment(ServiceOptions, **service.model_dump(exclude_unset=True)))
    app = app_for(offered)
    offered.warmer.start()
    status = 1
    try:
        run(app, server, offered.capacity)
        status = 0
    finally:
        if offered.warmer.is_at_work:  # Python cannot end in good order while a thread compiles.
            log.log(logging.ERROR if status else logging.DEBUG, "stopped: %s", sys.exception())
            leave_now(status)
