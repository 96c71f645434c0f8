# Postgres, a receiver, and workers: docker compose up --detach --scale worker=3
# Settings go in .env beside this file. docs/reference/install.md has the steps before the first start.
name: pitcrew

x-replica: &replica
  image: pitcrew
  pull_policy: never
  env_file: [.env]
  environment: &environment
    DATABASE_URL: postgres://pitcrew@postgres/pitcrew
    PITCREW_TOKEN: ${PITCREW_TOKEN:?put one in .env, the same for every replica}
    PITCREW_REMEDIATE: "false"
    PITCREW_REMEDIATION_ALLOWLIST: /etc/pitcrew/allowlists/commands
    PITCREW_REMEDIATION_HIGH_RISK_ALLOWLIST: /etc/pitcrew/allowlists/high-risk
    PITCREW_SHUTDOWN_GRACE_SECONDS: "60"
  # The drain, and ten seconds to hand the rest back.
  stop_grace_period: 70s
  restart: unless-stopped
  depends_on:
    postgres: { condition: service_healthy }
  read_only: true
  tmpfs: [/tmp]
  volumes:
    - &allowlists ./allowlists:/etc/pitcrew/allowlists:ro
  cap_drop: [ALL]
  security_opt: [no-new-privileges=true]

services:
  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: pitcrew
      POSTGRES_PASSWORD: ${PGPASSWORD:?put one in .env}
    # Each replica holds up to eleven.
    command: [postgres, -c, max_connections=300]
    shm_size: 256m
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      # By TCP: while the image sets up, only its socket answers.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, pitcrew]
      interval: 5s
      retries: 24
    restart: unless-stopped

  receiver:
    <<: *replica
    build: { context: .., dockerfile: deploy/Dockerfile }
    pull_policy: build
    command: [serve, --workers, "0"]
    # Put a proxy that speaks TLS before it.
    ports: ["127.0.0.1:3000:3000"]
    healthcheck:
      test: [CMD, curl, --fail, --silent, --noproxy, "*", "http://127.0.0.1:3000/readyz"]
      interval: 10s

  worker:
    <<: *replica
    command: [worker]
    volumes:
      # The workers share their toolchains and downloads, by file locks. So the volume must be on a local disk.
      - worker-data:/var/lib/pitcrew
      - *allowlists
    # What bubblewrap needs. Docker ignores the AppArmor profile on a host that has no AppArmor.
    security_opt:
      - no-new-privileges=true
      - seccomp=sandbox/seccomp.json
      - apparmor=pitcrew-worker
      - systempaths=unconfined
      # With Docker 28 or later, this lets the worker give each sandbox a control group.
      # - writable-cgroups=true

  # The only replica with the credentials that change things: docker compose --profile remediation up --detach
  remediation:
    <<: *replica
    profiles: [remediation]
    command: [worker, --kinds, remediation]
    env_file:
      - .env
      - { path: remediation.env, required: false }
    environment:
      <<: *environment
      PITCREW_REMEDIATE: "true"
      # Longer than a command may run: one that is cut short has an unknown outcome.
      PITCREW_SHUTDOWN_GRACE_SECONDS: "130"
    stop_grace_period: 140s

volumes:
  postgres:
  worker-data:
