FROM python:3.11-slim AS build
RUN pip install --no-cache-dir uv==0.14.0
ENV UV_PROJECT_ENVIRONMENT=/opt/bpr-edge UV_PYTHON_DOWNLOADS=never UV_NO_CACHE=1
WORKDIR /source
COPY pyproject.toml uv.lock ./
RUN uv sync --locked --no-default-groups --extra dicom --no-install-project
COPY README.md LICENSE ./
COPY samples samples
COPY bpr_edge bpr_edge
RUN uv sync --locked --no-default-groups --extra dicom --no-editable
RUN NUMBA_CACHE_DIR=/opt/kernels /opt/bpr-edge/bin/python -I -m bpr_edge.web.warming
COPY service/start.sh service/healthcheck.py /opt/service/
RUN chmod -R a+rX /opt/kernels /opt/service

FROM python:3.11-slim
COPY --from=build /opt /opt
ENV PATH=/opt/bpr-edge/bin:$PATH BPR_EDGE_HOST=0.0.0.0 BPR_EDGE_PORT=8000
USER 10001:10001
# The only place that is written to, so the rest may be read-only.
VOLUME /tmp
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=5s --start-period=180s CMD ["python", "/opt/service/healthcheck.py"]
ENTRYPOINT ["sh", "/opt/service/start.sh"]
CMD ["serve"]
