# PostgreSQL, Redis, the API and workers. docs/guides/service.md explains it.
# There is no default secret: put the three that are required below in a file named .env beside this one.
name: leanref

x-service: &service
  image: ${LEANREF_IMAGE:-leanref}
  pull_policy: never
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: &logging
    driver: json-file
    options: {max-size: 20m, max-file: "5"}

# A setting with no value is passed on from .env or the shell if it is set there.
x-settings: &settings
  LEANREF_DATABASE_URL: postgresql://leanref:${POSTGRES_PASSWORD:?set it in .env}@postgres/leanref
  LEANREF_REDIS_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis/0
  LEANREF_LOG_LEVEL:
  LEANREF_SIGNING_KEY:
  LEANREF_ENVIRONMENT:
  LEANREF_REFERENCE_TIMEOUT:
  LEANREF_SUBMISSION_TIMEOUT:
  LEANREF_MEMORY_MB:
  LEANREF_CPUS:
  LEANREF_PROCESSES:
  LEANREF_SCRATCH_MB:
  LEANREF_OUTPUT_KB:
  LEANREF_MAX_LEAN_FILE_MB:
  LEANREF_MAX_REQUEST_MB:
  LEANREF_MAX_ITEMS:
  LEANREF_MAX_JSON_DEPTH:
  LEANREF_MAX_JSON_VALUES:
  LEANREF_MAX_CATALOG_MB:
  LEANREF_MAX_CATALOG_FILES:

services:
  postgres:
    image: ${POSTGRES_IMAGE:-postgres:17}
    restart: unless-stopped
    logging: *logging
    environment:
      POSTGRES_USER: leanref
      POSTGRES_DB: leanref
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, leanref]
      interval: 3s
      start_period: 60s

  # It carries only ids, so it keeps nothing.
  redis:
    image: ${REDIS_IMAGE:-redis:7}
    restart: unless-stopped
    logging: *logging
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?set it in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 3s

  # It migrates the database before it listens, and workers start once it does.
  api:
    <<: *service
    build:
      context: .
      dockerfile: service/Dockerfile
      network: ${LEANREF_BUILD_NETWORK:-default}
      args:
        BASE: ${PYTHON_IMAGE:-python:3.12-slim-bookworm}
    command: [serve, --host, 0.0.0.0, --port, "8000"]
    read_only: true
    tmpfs: [/tmp]
    environment:
      <<: *settings
      LEANREF_ADMIN_TOKEN: ${LEANREF_ADMIN_TOKEN:?set it in .env}
      LEANREF_ALLOWED_ORIGINS:
      LEANREF_LARGE_REQUEST_SECONDS:
      LEANREF_MAX_QUEUED_JOBS:
      LEANREF_PLAN_MEMORY_MB:
    # It cannot read the private key, which is root's.
    volumes:
      - keys:/keys:ro
    ports:
      - ${LEANREF_PUBLISH:-127.0.0.1:8000}:8000
    depends_on:
      postgres: {condition: service_healthy}
      redis: {condition: service_healthy}
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8000/healthz')"]
      interval: 5s
      start_period: 60s

  # Whoever controls a worker controls the Docker engine, and so is root on its machine.
  worker:
    <<: *service
    command: [worker, --sandbox, docker]
    user: root
    # To manage the files in its cache, whoever owns them.
    cap_add: [CHOWN, DAC_OVERRIDE, FOWNER]
    stop_grace_period: 90s
    environment:
      <<: *settings
      LEANREF_SANDBOX: docker
      LEANREF_ENGINE:
      LEANREF_OFFICIAL:
      LEANREF_PARALLEL:
      LEANREF_POOL_MEMORY_MB:
      LEANREF_CACHE_MB:
      LEANREF_RESULT_OUTPUT_MB:
      LEANREF_FORK_TUNING:
      LEANREF_LEASE_SECONDS:
      LEANREF_MAX_ATTEMPTS:
      LEANREF_DRAIN_SECONDS:
    volumes:
      - ${DOCKER_SOCKET:-/var/run/docker.sock}:/var/run/docker.sock
      - cache:/cache
      - keys:/keys
    depends_on:
      api: {condition: service_healthy}
    healthcheck:
      test: [CMD, python, -m, leanref_workers.health]
      interval: 10s
      timeout: 20s
      # The first start downloads Lean and builds the sandbox.
      start_period: 20m

volumes:
  database:
  cache:
  keys:
