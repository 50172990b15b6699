"""``bpr-edge serve``."""

import logging

import click

from bpr_edge.options import ServerOptions, ServiceOptions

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
    log.info("starting; the first start after an install also compiles the kernels")

    from bpr_edge.web.app import create_app

    app = create_app(**service.model_dump(exclude_unset=True))
    run(app, server, app.extensions["bpr_edge"].capacity)
