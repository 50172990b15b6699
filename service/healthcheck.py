"""The container's health check: exit with 0 if its own server is ready."""

import os
import sys
from http.client import HTTPConnection

connection = HTTPConnection("127.0.0.1", int(os.environ["BPR_EDGE_PORT"]), timeout=4)
connection.request("GET", "/health")
sys.exit(connection.getresponse().status != 200)
