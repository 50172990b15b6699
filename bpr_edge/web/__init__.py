"""The HTTP service and its page. `app.create_app` builds the WSGI application and `server.run` runs it."""
