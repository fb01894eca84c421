# One image for every command: worker (the default), alerts, serve, check.
ARG PYTHON_IMAGE=python:3.11-slim-bookworm

FROM ${PYTHON_IMAGE} AS build
ENV PATH=/opt/guardrail/venv/bin:$PATH \
    HF_HOME=/opt/guardrail/model
WORKDIR /src
COPY pyproject.toml README.md LICENSE ./
COPY guardrail guardrail
COPY streams streams
RUN python3 -m venv /opt/guardrail/venv \
    && pip install --no-cache-dir --disable-pip-version-check .
# Judging one answer fetches and prepares the model, and fails the build if the judge cannot work.
RUN echo '{"text": "Cats purr [1].", "sources": ["Cats purr."]}' > first.json \
    && guardrail check first.json \
    && rm -rf "$HF_HOME/xet" \
    && chmod -R a+rX "$HF_HOME"

FROM ${PYTHON_IMAGE}
ENV PATH=/opt/guardrail/venv/bin:$PATH \
    HF_HOME=/opt/guardrail/model \
    HF_HUB_OFFLINE=1 \
    HOME=/tmp \
    PYTHONUNBUFFERED=1
COPY --from=build /opt/guardrail/model /opt/guardrail/model
COPY --from=build /opt/guardrail/venv /opt/guardrail/venv
# A number, so that Kubernetes can tell that it is not root.
USER 10001:10001
EXPOSE 9464
HEALTHCHECK --interval=15s --timeout=5s --start-period=120s \
    CMD ["python3", "-c", "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:9464/readyz')"]
ENTRYPOINT ["guardrail"]
CMD ["worker", "--host", "0.0.0.0"]
