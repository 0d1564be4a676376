# A team's install. docs/team.md says what goes in .env and keys.env, and how to put HTTPS in front.
name: sycoreview

x-app: &app
  build: .
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  volumes: ["data:/data"]
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_healthy}

x-settings: &settings
  DATABASE_URL: postgres://sycoreview@postgres:5432/sycoreview
  PGPASSWORD: ${POSTGRES_PASSWORD:?Set it in .env} # apart from the URL, so that it needs no escaping
  REDIS_URL: redis://redis:6379/0
  SYCOREVIEW_BASE_URL: ${SYCOREVIEW_BASE_URL:?Set it in .env}
  SYCOREVIEW_ALLOWED_ADDRESSES: ${SYCOREVIEW_ALLOWED_ADDRESSES:-}
  SYCOREVIEW_KEY_ADDRESSES: ${SYCOREVIEW_KEY_ADDRESSES:-}
  SYCOREVIEW_TIME_ZONE: ${SYCOREVIEW_TIME_ZONE:-UTC}

x-checks: &checks
  interval: 30s
  timeout: 20s
  retries: 3
  start_period: 2m

services:
  web:
    <<: *app
    command: [sycoreview, serve, --host, 0.0.0.0, --port, "8000", --no-browser, --no-worker]
    ports: ["127.0.0.1:8000:8000"]
    environment:
      <<: *settings
      # The proxy's requests come from Docker's gateway, whose address varies. Only this machine can reach the port.
      SYCOREVIEW_TRUSTED_PROXY: "*"
    healthcheck:
      <<: *checks
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:8000/healthz')"]

  worker:
    <<: *app
    command: [sycoreview, worker]
    environment: *settings
    env_file: [{path: keys.env, required: false}] # providers' keys, which the web process never has
    stop_grace_period: 1m
    healthcheck:
      <<: *checks
      test: [CMD, sycoreview, worker, --check]

  postgres:
    image: postgres:17
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_USER: sycoreview
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      <<: *checks
      interval: 5s
      # Over TCP, because the server that first sets the database up listens only on a socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, sycoreview]

  redis:
    image: redis:7
    restart: unless-stopped
    user: redis
    command: [redis-server, --port, "6379", --save, ""] # the database is the queue, so Redis keeps nothing
    healthcheck:
      <<: *checks
      interval: 5s
      test: [CMD, redis-cli, -p, "6379", ping]

volumes:
  data:
  postgres:
