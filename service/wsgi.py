"""The entry point for any WSGI server: ``waitress-serve --threads 40 service.wsgi:application``.

Settings come from the environment; see ``settings.env``.
"""

import logging

from bpr_edge.web.app import create_app

logging.basicConfig()
logging.getLogger("bpr_edge.web").setLevel(logging.INFO)

application = create_app()
