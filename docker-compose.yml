# Freehold as it runs in production, on the hybrid profile, with emulators in place of Azure.
#
#   export SECRET_KEY=$(python3 -c 'import secrets; print(secrets.token_urlsafe(50))')
#   docker compose up --build --wait
#
# The emulators' keys are public, and only the web port is published, on loopback.
# PROJECT_MODULE names the package that holds the project's settings, wsgi and Celery app.

x-app: &app
  build: {context: ., args: {PROJECT_MODULE: "${PROJECT_MODULE:-saas}"}}
  image: freehold:local
  init: true
  stop_grace_period: 30s
  environment:
    DJANGO_SETTINGS_MODULE: ${PROJECT_MODULE:-saas}.settings
    SECRET_KEY: ${SECRET_KEY:?Set SECRET_KEY as the top of docker-compose.yml shows}
    DATABASE_URL: postgres://freehold:freehold@postgres:5432/freehold
    REDIS_URL: redis://redis:6379/0
    FREEHOLD_PROFILE: hybrid
    FREEHOLD_SITE_URL: http://localhost:8000
    FREEHOLD_STORAGE_ACCOUNTS: >-
      {"shared": {"table_url": "http://azurite:10002/shared",
                  "blob_url": "http://azurite:10000/shared", "key": "ZW11bGF0b3I="},
       "dedicated1": {"table_url": "http://azurite:10002/dedicated1",
                      "blob_url": "http://azurite:10000/dedicated1", "key": "ZW11bGF0b3I=",
                      "workload": "dedicated"}}
    # One emulator stands for both accounts.
    FREEHOLD_COSMOS_ACCOUNTS: >-
      {"shared": {"endpoint": "http://cosmos:8081/", "single_node": true,
                  "key": "C2y6yDjf5/R+ob0N8A7Cgv30VRDJIWEHLM+4QDU5DE2nQ9nDuVTqobD4b8mGGyPMbIZnqyMsEcaGQy67XIw/Jw=="},
       "dedicated1": {"endpoint": "http://cosmos:8081/", "single_node": true, "workload": "dedicated",
                      "key": "C2y6yDjf5/R+ob0N8A7Cgv30VRDJIWEHLM+4QDU5DE2nQ9nDuVTqobD4b8mGGyPMbIZnqyMsEcaGQy67XIw/Jw=="}}
    # The emulator never throttles, so moves need not hold back.
    FREEHOLD_COSMOS_BACKGROUND_SHARE: "1000"
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}
    azurite: {condition: service_healthy}
    cosmos: {condition: service_healthy}

x-checks: &checks {interval: 5s, timeout: 5s, retries: 30}

services:
  migrate:
    <<: *app
    command: [django-admin, migrate]
    depends_on:
      postgres: {condition: service_healthy}

  web:
    <<: *app
    command: [gunicorn, --config, "python:tenants.web.gunicorn", "${PROJECT_MODULE:-saas}.wsgi"]
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      <<: *checks
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8000/healthz')"]

  worker:
    <<: *app
    command: [celery, --app, "${PROJECT_MODULE:-saas}", worker, --pool=threads, --concurrency=8, "--queues=celery,provisioning", --without-mingle]

  scheduler:
    <<: *app
    command: [celery, --app, "${PROJECT_MODULE:-saas}", beat, "--scheduler=celery.beat:Scheduler"]

  postgres:
    image: postgres:17.6-bookworm
    environment: {POSTGRES_USER: freehold, POSTGRES_PASSWORD: freehold}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck: {<<: *checks, test: [CMD, pg_isready, -h, 127.0.0.1, -U, freehold]}

  redis:
    image: redis:7.4.5-bookworm
    healthcheck: {<<: *checks, test: [CMD, redis-cli, ping]}

  azurite:
    image: mcr.microsoft.com/azure-storage/azurite:3.35.0
    command: [azurite, --location, /data, --blobHost, 0.0.0.0, --tableHost, 0.0.0.0,
              --skipApiVersionCheck, --disableProductStyleUrl, --disableTelemetry, --silent]
    environment: {AZURITE_ACCOUNTS: "shared:ZW11bGF0b3I=;dedicated1:ZW11bGF0b3I="}
    volumes: ["azurite:/data"]
    healthcheck: {<<: *checks, test: [CMD, nc, -z, 127.0.0.1, "10002"]}

  cosmos:
    image: mcr.microsoft.com/cosmosdb/linux/azure-cosmos-emulator:vnext-EN20261019
    environment: {GATEWAY_PUBLIC_ENDPOINT: cosmos, ENABLE_EXPLORER: "false", ENABLE_TELEMETRY: "false"}
    volumes: ["cosmos:/data"]
    # The image may have no curl, so bash makes the request.
    healthcheck:
      <<: *checks
      test: [CMD, bash, -c, "exec 3<>/dev/tcp/127.0.0.1/8080 && printf 'GET /ready HTTP/1.0\\r\\n\\r\\n' >&3 && head -n 1 <&3 | grep -q 200"]

volumes: {postgres: {}, azurite: {}, cosmos: {}}
