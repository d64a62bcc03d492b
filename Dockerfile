FROM python:3.11-slim-bookworm AS build

RUN pip install --no-cache-dir uv && uv venv /opt/offhours
WORKDIR /source

# Dependencies come first, so that a change to the code reuses their layer.
COPY requirements.txt ./
RUN uv pip install --python /opt/offhours --no-cache --compile-bytecode -r requirements.txt

COPY pyproject.toml README.md LICENSE ./
COPY app app
COPY migrations migrations
RUN uv build --wheel \
    && uv pip install --python /opt/offhours --no-cache --compile-bytecode --no-deps dist/*.whl


FROM python:3.11-slim-bookworm

# xllamacpp, which runs the local chat model, links to OpenMP.
RUN apt-get update \
    && apt-get install -y --no-install-recommends libgomp1 libstdc++6 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --home-dir /var/lib/offhours offhours \
    && install -d -o offhours -g offhours /var/lib/offhours /var/cache/offhours

COPY --from=build /opt/offhours /opt/offhours

ENV PATH=/opt/offhours/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    OFFHOURS_DATA_DIR=/var/lib/offhours \
    OFFHOURS_CACHE_DIR=/var/cache/offhours \
    HF_HOME=/var/cache/offhours/huggingface

USER 10001
WORKDIR /var/lib/offhours
EXPOSE 8080

# The first start downloads the local models.
HEALTHCHECK --interval=10s --timeout=5s --start-period=15m \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8080); c.request('GET', '/readyz'); raise SystemExit(c.getresponse().status != 200)"]

CMD ["offhours", "serve", "--host", "0.0.0.0", "--port", "8080"]
