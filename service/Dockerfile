# The image of the API and its workers. Lean is not in it: a worker installs that into its cache volume.
ARG BASE=python:3.12-slim-bookworm
FROM ${BASE}

# `leanref env` fetches Lake dependencies with git, and official builds of Lean with elan.
RUN command -v git && command -v elan || (apt-get update \
    && apt-get install -y --no-install-recommends git elan ca-certificates \
    && rm -rf /var/lib/apt/lists/*)
ENV PATH=/opt/leanref/bin:$PATH PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /source

# Dependencies first, so that a change to the source does not install them again.
COPY pyproject.toml requirements.lock ./
RUN python3 -m venv /opt/leanref \
    && python -c "import tomllib; print(*tomllib.load(open('pyproject.toml', 'rb'))['project']['dependencies'], sep='\n')" >needed.txt \
    && pip install --quiet --constraint requirements.lock --requirement needed.txt hatchling
COPY . .
RUN pip install --quiet --no-deps --no-build-isolation .

ENV LEANREF_HOME=/tmp/leanref LEANREF_CACHE=/cache
USER 10001:10001
WORKDIR /tmp
ENTRYPOINT ["leanref"]
