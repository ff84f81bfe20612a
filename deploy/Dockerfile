# From the root of the repository:
#   docker build -f deploy/Dockerfile -t tickmood:cpu .
#   docker build -f deploy/Dockerfile -t tickmood:cuda --build-arg TORCH=cu130 .
FROM python:3.12-slim-bookworm AS build

# torch's CUDA wheels bring their own CUDA libraries, so both images share one base.
ARG TORCH=cpu
ENV PIP_NO_CACHE_DIR=1 PATH=/opt/tickmood/bin:$PATH
RUN python -m venv /opt/tickmood \
    && pip install --index-url "https://download.pytorch.org/whl/${TORCH}" torch==2.13.0

WORKDIR /src
COPY pyproject.toml README.md LICENSE ./
COPY tickmood tickmood
RUN pip install ".[postgres,mysql]"

FROM python:3.12-slim-bookworm

# LightGBM needs libgomp. A new volume takes its owner from the folder that it is mounted on.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --home-dir /var/lib/tickmood --no-create-home tickmood \
    && install -d -o tickmood -g tickmood /var/lib/tickmood /var/lib/tickmood-tables
COPY --from=build /opt/tickmood /opt/tickmood
ENV PATH=/opt/tickmood/bin:$PATH TICKMOOD_HOME=/var/lib/tickmood PYTHONUNBUFFERED=1

USER 10001
WORKDIR /var/lib/tickmood
EXPOSE 8000
ENTRYPOINT ["tickmood"]
CMD ["run"]
