FROM python:3.11-slim-bookworm

RUN apt-get update \
    && apt-get install --yes --no-install-recommends chromium make openjdk-17-jre-headless procps \
    && rm -rf /var/lib/apt/lists/*

WORKDIR /affinity
COPY . .
RUN make .venv/.runtime

CMD ["make", "demo"]
